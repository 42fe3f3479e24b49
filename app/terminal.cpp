#include "app/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "array/fail.hpp"
#include "array/text.hpp"

namespace nxa::app {
namespace {

[[noreturn]] void fail_to_write() {
  fail("standard output: cannot write: {}", std::generic_category().message(errno));
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool takes_colour(int stream) {
  return isatty(stream) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

std::string coloured(std::string_view text, Style style) {
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void print_message(std::string_view label, Style style, std::string_view message) {
  std::string text = takes_colour(STDERR_FILENO) ? coloured(label, style) : std::string(label);
  for (std::size_t end = 0; (end = message.find("\n  ")) != std::string_view::npos;) {
    text += printable(message.substr(0, end)) + '\n';
    message.remove_prefix(end + 1);
  }
  text += printable(message) + '\n';
  std::fflush(stdout);  // A failure shows again in flush_output.
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), text.size(), 1, stdout) != 1) fail_to_write();
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_write();
}

void print_error(std::string_view message) { print_message("nxa: error: ", Style::red, message); }

void print_warning(std::string_view message) {
  print_message("nxa: warning: ", Style::yellow, message);
}

int terminal_columns(int otherwise) {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : otherwise;
}

std::string styled(std::string_view text, Style style) {
  static const bool colour = takes_colour(STDOUT_FILENO);
  return colour && style != Style::plain ? coloured(text, style) : std::string(text);
}

std::string counted(long long count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace nxa::app
