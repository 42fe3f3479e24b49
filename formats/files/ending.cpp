#include "nxa/ending.hpp"

#include "formats/hdf5/watch.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/remote/undo.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/storage/temporary_tail.hpp"

namespace nxa {

bool may_end_on(int signal) noexcept { return begin_ending(signal); }

void undo_outputs() noexcept {
  cut_temporary_tail();  // While its lock is still there.
  remote::undo_uploads();
  remove_temporary_files();
}

void on_breakdown(Breakdown end) { hdf5::on_breakdown(end); }

}  // namespace nxa
