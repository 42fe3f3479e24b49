target_sources(nxa_core PRIVATE
  exchange.cpp
  ledger.cpp
  shared_tasks.cpp
  team.cpp
)
