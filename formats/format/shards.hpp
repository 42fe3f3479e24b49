// A model whose weights are cut into several files.
#pragma once

#include <string_view>

#include "formats/storage/input_file.hpp"

namespace nxa {

/// Whether its name counts other files too, as "model-00001-of-00003.safetensors" does.
[[nodiscard]] bool is_named_as_one_of_several(const InputFile& file);

/// Throws the Error for such a file as the input of a conversion to a folder.
[[noreturn]] void refuse_lone_shard(std::string_view file);

}  // namespace nxa
