#include "app/cli/spelling.hpp"

#include "app/cli/flags.hpp"

namespace nxa::app {

std::string_view flag_spelling(Setting setting) {
  switch (setting) {
    case Setting::allow_external: return flags::allow_external.name;
    case Setting::attributes: return flags::attr.name;
    case Setting::cat: return flags::cat.name;
    case Setting::chunks: return flags::chunks.name;
    case Setting::compression: return flags::compress.name;
    case Setting::dtype: return flags::dtype.name;
    case Setting::endian: return flags::endian.name;
    case Setting::except: return flags::except.name;
    case Setting::exclude: return flags::exclude.name;
    case Setting::in_place: return flags::in_place.name;
    case Setting::include: return flags::include.name;
    case Setting::input_format: return flags::from.name;
    case Setting::keep_layout: return flags::keep_layout.name;
    case Setting::allow_loss: return flags::allow_loss.name;
    case Setting::kind: return flags::kind.name;
    case Setting::pack: return flags::pack.name;
    case Setting::raw: return flags::raw.name;
    case Setting::skip_rows: return flags::skip_rows.name;
    case Setting::name: return flags::name.name;
    case Setting::named_array: return flags::with.name;
    case Setting::order: return flags::order.name;
    case Setting::output: return flags::output.alias;
    case Setting::output_format: return flags::to.name;
    case Setting::overwrite: return flags::overwrite.alias;
    case Setting::shape: return flags::shape.name;
    case Setting::shard_size: return flags::shard_size.name;
    case Setting::shards: return flags::shards.name;
    case Setting::skip: return flags::skip.name;
    case Setting::stack: return flags::stack.name;
    case Setting::unpack: return flags::unpack.name;
    case Setting::where: return flags::where.name;
    case Setting::zarr_format: return flags::zarr_format.name;
  }
  return "";
}

}  // namespace nxa::app
