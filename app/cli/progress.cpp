#include "app/cli/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "app/report/terminal.hpp"
#include "app/report/words.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int widest_bar = 40;

std::string time_text(double seconds) {
  if (!(seconds < 1e8)) return "years";
  const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string bar_line(double done, double total, double seconds, int room) {
  const double share = done / total;
  const double rate = done / seconds;
  const std::string figures =
      fmt::format("{:3.0f}% {:>10}/s  {} left", std::floor(share * 100),
                  size_text(std::llround(rate)), time_text((total - done) / rate));
  const int width = std::min(widest_bar, room - static_cast<int>(figures.size()) - 1);
  if (width < 5) return figures.substr(0, std::max(room, 0));
  const int filled = static_cast<int>(share * width);
  return repeated("█", filled) + repeated("░", width - filled) + ' ' + figures;
}

}  // namespace

std::function<void(std::int64_t, std::int64_t)> progress_bar() {
  if (!status_columns()) return {};
  // Copies of the options share the one bar.
  static const Clock::time_point start = Clock::now();
  static Clock::time_point due = start + 1s;
  return [](std::int64_t done, std::int64_t total) {
    const Clock::time_point now = Clock::now();
    if (now < due || total <= 0) return;
    due = now + 100ms;
    const std::chrono::duration<double> elapsed = now - start;
    if (const auto room = status_columns()) {
      show_status(bar_line(double(std::min(done, total)), double(total), elapsed.count(), *room));
    }
  };
}

}  // namespace nxa::app
