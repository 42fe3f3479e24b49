#include "app/report/terminal.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <system_error>

#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::mutex status_mutex;
std::atomic<bool> status_shown = false;

[[noreturn]] void fail_to_write() {
  fail("standard output: cannot write: {}", std::generic_category().message(errno));
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool takes_escapes(int stream) { return isatty(stream) != 0 && variable("TERM") != "dumb"; }
bool takes_colour(int stream) { return takes_escapes(stream) && variable("NO_COLOR").empty(); }

std::optional<ScreenSize> size_of(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return ScreenSize{size.ws_col, size.ws_row};
}

std::string coloured(std::string_view text, Style style) {
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

/// stdio's own stream gives up after a signal, or if another process has made the file
/// non-blocking.
ssize_t write_patiently(void* /*cookie*/, const char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = write(STDOUT_FILENO, bytes + done, size - done);
    if (moved > 0) {
      done += moved;
    } else if (moved < 0 && errno == EAGAIN) {
      pollfd ready{.fd = STDOUT_FILENO, .events = POLLOUT};
      poll(&ready, 1, /*timeout=*/-1);
    } else if (moved == 0 || errno != EINTR) {
      return ssize_t(done);
    }
  }
  return ssize_t(size);
}

std::FILE* standard_output() {
  static std::FILE* const stream = [] {
    std::FILE* opened = fopencookie(nullptr, "w", {.write = write_patiently});
    if (opened == nullptr) return stdout;
    if (isatty(STDOUT_FILENO) != 0) setlinebuf(opened);
    return opened;
  }();
  return stream;
}

void write_to_standard_error(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void erase_status() {
  if (!status_shown) return;
  const std::scoped_lock lock(status_mutex);
  write_to_standard_error(erase_line);
  status_shown = false;
}

void print_message(std::string_view label, Style style, std::string_view message) {
  std::string text = takes_colour(STDERR_FILENO) ? coloured(label, style) : std::string(label);
  for (std::size_t end = 0; (end = message.find("\n  ")) != std::string_view::npos;) {
    text += printable(message.substr(0, end)) + '\n';
    message.remove_prefix(end + 1);
  }
  text += printable(message) + '\n';
  erase_status();
  std::fflush(standard_output());  // A failure shows again in flush_output.
  write_to_standard_error(text);
}

}  // namespace

void print(std::string_view text) {
  static const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  if (to_terminal) erase_status();
  if (!text.empty() && std::fwrite(text.data(), text.size(), 1, standard_output()) != 1)
    fail_to_write();
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void flush_output() {
  erase_status();
  if (std::fflush(standard_output()) != 0 || std::ferror(standard_output()) != 0) fail_to_write();
}

void print_error(std::string_view message) { print_message("nxa: error: ", Style::red, message); }

void print_warning(std::string_view message) {
  print_message("nxa: warning: ", Style::yellow, message);
}

std::optional<ScreenSize> screen_size() { return size_of(STDOUT_FILENO); }

int terminal_columns(int otherwise) {
  return screen_size().value_or(ScreenSize{otherwise}).columns;
}

std::optional<int> status_columns() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (!takes_escapes(STDERR_FILENO) || (foreground > 0 && foreground != getpgrp())) return {};
  return size_of(STDERR_FILENO).value_or(ScreenSize{80}).columns - 1;
}

void show_status(std::string_view line) {
  const std::scoped_lock lock(status_mutex);
  write_to_standard_error(fmt::format("\r{}\x1b[K", line));
  status_shown = true;
}

Colours output_colours() {
  static const Colours colours = [] {
    if (!takes_colour(STDOUT_FILENO)) return Colours::none;
    const std::string_view depth = variable("COLORTERM");
    return depth == "truecolor" || depth == "24bit" ? Colours::all : Colours::palette;
  }();
  return colours;
}

std::string styled(std::string_view text, Style style) {
  const bool plain = style == Style::plain || text.empty() || output_colours() == Colours::none;
  return plain ? std::string(text) : coloured(text, style);
}

void print_wrapped(std::string_view text, Style style) {
  const int room = terminal_columns(std::numeric_limits<int>::max());
  for (const std::string& line : wrapped(printable(text), room)) print_line(styled(line, style));
}

}  // namespace nxa::app
