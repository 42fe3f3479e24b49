#include "device/devices.hpp"

#include "app/cli/command.hpp"
#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

void print_json() {
  std::vector<Json> items;
  for (const Device& device : Device::all()) {
    items.push_back(
        Json::object({{"id", device.id()}, {"name", device.name()}, {"memory", device.memory()}}));
  }
  print_line(Json::object({{"devices", Json::list(items)}}).text());
}

void print_table() {
  Table table({{.title = "id", .style = Style::cyan}, {"name"}, {"memory", Table::Align::right}});
  for (const Device& device : Device::all()) {
    table.add_row({device.id(), device.name(), size_text(device.memory())});
  }
  table.print();
  Table missing({{.title = "back end", .style = Style::cyan}, {"why it has no device"}});
  for (const auto& [name, why] : device::missing_back_ends()) missing.add_row({name, why});
  missing.print_as_paragraph();
}

int devices(const Arguments& arguments, const Options& /*options*/) {
  arguments.has(flags::json) ? print_json() : print_table();
  return exit_success;
}

}  // namespace

const Command devices_command{
    .name = "devices",
    .usage = "[--json]",
    .summary = "List the devices that nxa can reach.",
    .detail =
        "The host comes first, then the CUDA and OpenCL devices. For a back end without a device, "
        "the table gives the reason.",
    .flags = {&flags::json},
    .examples = {"nxa devices"},
    .run = devices,
};

}  // namespace nxa::app
