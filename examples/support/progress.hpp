#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

namespace support {

/// Shows the loss, the speed and the time left: as a bar on a terminal, and otherwise as about ten plain lines.
class Progress {
 public:
  /// `unit` is what `step` counts for the speed, such as "images".
  Progress(std::string title, std::int64_t steps, std::string unit = "steps")
      : title_(std::move(title)), unit_(std::move(unit)), steps_(steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (recent_steps_ > 0) show();
    if (is_terminal_ && done_ > 0) std::putchar('\n');
  }

  void step(double loss, std::int64_t items = 1) {
    ++done_;
    ++recent_steps_;
    recent_loss_ += loss;
    items_ += items;
    const bool is_due =
        is_terminal_ ? seconds() > shown_at_ + 0.2 : done_ % std::max<std::int64_t>(steps_ / 10, 1) == 0;
    if (is_due || done_ == 1) show();
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// The loss is the mean since the last time.
  void show() {
    constexpr std::size_t width = 20;
    shown_at_ = seconds();
    const double share = std::min(static_cast<double>(done_) / static_cast<double>(steps_), 1.0);
    std::string bar(static_cast<std::size_t>(share * width), '#');
    bar.resize(width, '.');
    const auto left = static_cast<int>(shown_at_ / share - shown_at_);
    std::printf("%s%s %s%3.0f%%  loss %.4g  %.0f %s/s  %d:%02d left%s", is_terminal_ ? "\r" : "", title_.c_str(),
                is_terminal_ ? (bar + ' ').c_str() : "", 100 * share, recent_loss_ / static_cast<double>(recent_steps_),
                static_cast<double>(items_) / shown_at_, unit_.c_str(), left / 60, left % 60,
                is_terminal_ ? "\033[K" : "\n");
    std::fflush(stdout);
    recent_steps_ = 0;
    recent_loss_ = 0;
  }

  std::string title_;
  std::string unit_;
  std::int64_t steps_;
  bool is_terminal_ = isatty(fileno(stdout)) != 0;
  Clock::time_point start_ = Clock::now();
  double shown_at_ = 0;
  std::int64_t done_ = 0;
  std::int64_t items_ = 0;
  std::int64_t recent_steps_ = 0;
  double recent_loss_ = 0;
};

}  // namespace support
