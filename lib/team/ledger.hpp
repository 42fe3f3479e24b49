// What this process has seen of its input files, to be compared with what the other ranks have.
#pragma once

#include <cstdint>
#include <string>

#include "team/team.hpp"

namespace nxa {

/// Until this is called, nothing is noted.
void open_ledger();

/// `digest` stands for the file's version, as any host would see it. Safe from many threads.
void note_in_ledger(const std::string& file, std::uint64_t digest);

/// Collective. Throws Error if two ranks have seen different versions of a file.
void compare_ledgers(Team& team);

}  // namespace nxa
