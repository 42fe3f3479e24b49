# Each NAME.SECTION.md becomes a man page. The operations' entries come from their table.
find_program(NXA_LOWDOWN lowdown)
add_custom_target(nxa_man ALL)
if(NOT NXA_LOWDOWN OR CMAKE_CROSSCOMPILING)
  message(WARNING "The man pages will not be built: that needs lowdown, and a native build.")
  return()
endif()

add_executable(nxa_add_operations add_operations.cpp)
target_link_libraries(nxa_add_operations PRIVATE nxa_core nxa_internal)
add_custom_command(
  OUTPUT nxa-pipeline.7.md
  COMMAND nxa_add_operations < ${CMAKE_CURRENT_SOURCE_DIR}/nxa-pipeline.7.md > nxa-pipeline.7.md
  DEPENDS nxa_add_operations ${CMAKE_CURRENT_SOURCE_DIR}/nxa-pipeline.7.md)

file(GLOB sources CONFIGURE_DEPENDS *.[1-8].md)
list(TRANSFORM sources REPLACE ".*/nxa-pipeline" "${CMAKE_CURRENT_BINARY_DIR}/nxa-pipeline")
foreach(source IN LISTS sources)
  string(REGEX MATCH "([^/]+)\\.([1-8])\\.md$" _ ${source})
  set(title ${CMAKE_MATCH_1})
  set(section ${CMAKE_MATCH_2})
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${title}.${section})
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${NXA_LOWDOWN} -s -Tman --out-no-smarty --parse-no-metadata --parse-no-super
            -M title=${title} -M section=${section} -M "source=nxa ${PROJECT_VERSION}"
            -o ${page} ${source}
    # A ragged right margin, since troff cannot justify the tables' narrow cells.
    COMMAND sed -i "/^\\.TH/a .ad l" ${page}
    DEPENDS ${source}
    VERBATIM)
  target_sources(nxa_man PRIVATE ${page})
  if(NXA_INSTALL)
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT command)
  endif()
endforeach()
