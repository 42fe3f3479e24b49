# `nxa completion` prints the same scripts that are installed.
file(READ nxa.bash bash_script)
file(READ _nxa zsh_script)
file(READ nxa.fish fish_script)
configure_file(scripts.hpp.in completion_scripts.hpp @ONLY)
set_directory_properties(PROPERTIES CMAKE_CONFIGURE_DEPENDS "nxa.bash;_nxa;nxa.fish")
target_include_directories(nxa_app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(NXA_INSTALL)
  set(share ${CMAKE_INSTALL_DATADIR})
  install(FILES nxa.bash DESTINATION ${share}/bash-completion/completions RENAME nxa
          COMPONENT command)
  install(FILES nxa.fish DESTINATION ${share}/fish/vendor_completions.d COMPONENT command)
  # Under /usr, Debian's zsh looks in another folder than everyone else's.
  install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version)
      set(zsh_folder vendor-completions)
    endif()]] COMPONENT command)
  install(FILES _nxa DESTINATION "${share}/zsh/\${zsh_folder}" COMPONENT command)
endif()
