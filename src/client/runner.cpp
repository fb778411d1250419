#include "client/runner.hpp"

#include <utility>

#include "petal/version.hpp"

namespace petal::client {

Runner::Pause::Pause(Runner& runner) : runner_(runner) {
    Lock lock(runner_.mutex_);
    runner_.changed_.wait(lock, [&] { return !runner_.paused_; });
    runner_.claim();
    runner_.paused_ = true;
    runner_.end_session(lock);
}

Runner::Pause::~Pause() {
    const Lock lock(runner_.mutex_);
    runner_.paused_ = false;
    runner_.release_unused_claim();
    runner_.changed_.notify_all();
}

void Runner::claim() {
    if (!claim_) claim_.emplace(directory_.claim());
}

void Runner::release_unused_claim() {
    if (!paused_ && session_ == nullptr && (!run_ || run_->suspended)) claim_.reset();
}

void Runner::end_session(Lock& lock) {
    if (session_ != nullptr) session_->interrupt();
    changed_.notify_all();
    changed_.wait(lock, [this, session = sessions_] { return session_ == nullptr || sessions_ != session; });
}

Result<Runner::Started> Runner::start(sync::EngineOptions engine, const SyncOptions& options,
                                      const std::shared_ptr<void>& owner) {
    const auto run = std::make_shared<Run>(Run{std::move(engine), options});
    const auto job = [this, owner, weak = std::weak_ptr(run)] { work(weak); };

    Lock lock(mutex_);
    if (closed_) return fail(ErrorCode::busy, "this client is being destroyed");
    if (run_) {
        return fail(ErrorCode::busy, run_->suspended ? "this client's sync is suspended; resume or stop it"
                                                     : "this client is already syncing");
    }
    claim();
    std::thread previous;
    try {
        if (!options.executor) previous = std::exchange(thread_, std::thread(job));
    } catch (...) {
        release_unused_claim();
        throw;
    }
    run_ = run;
    const Started started{++runs_, run->ended.get_future()};
    lock.unlock();

    if (previous.joinable()) previous.join();
    try {
        if (options.executor) options.executor(job);
    } catch (...) {
        stop();
        throw;
    }
    return started;
}

void Runner::work(const std::weak_ptr<Run>& job) {
    std::shared_ptr<Run> run = job.lock();  // Outlives the lock, as it holds the app's hooks.
    Lock lock(mutex_);
    if (!run || run != run_ || std::exchange(run->taken, true)) return;
    lock.unlock();
    log_.write(LogLevel::info, "Petal " + std::string(version()) + " starts a sync on " + network_.name);
    lock.lock();
    const Result<void> outcome = run_sessions(*run, lock);
    finish(outcome ? Stopped{} : Stopped{outcome.error()}, lock);
}

Result<void> Runner::run_sessions(Run& run, Lock& lock) {
    while (true) {
        changed_.wait(lock, [&] { return run.stopping || (!run.suspended && !paused_); });
        if (run.stopping) return {};
        SyncSession session(directory_, network_, run.engine, run.options, events_);
        session_ = &session;
        ++sessions_;
        lock.unlock();

        const Instant began = net::Driver::now().steady;
        Result<void> outcome = session.run();
        if (run.engine.timeout) *run.engine.timeout -= net::Driver::now().steady - began;
        run.engine.data_used = session.data_used();

        lock.lock();
        session_ = nullptr;
        release_unused_claim();
        changed_.notify_all();
        if (!outcome || !session.interrupted()) return outcome;
    }
}

void Runner::finish(const Stopped& stopped, Lock& lock) {
    run_->stopping = true;
    lock.unlock();
    log_.write(stopped);
    lock.lock();
    // All under the lock, so that whoever reads `Stopped` can start again, and no later event overtakes it.
    std::exchange(run_, nullptr)->ended.set_value(stopped);
    release_unused_claim();
    events_.push_unlogged(stopped);
    changed_.notify_all();
}

void Runner::stop() {
    std::shared_ptr<Run> run;
    Lock lock(mutex_);
    run = run_;
    if (!run) return;
    run->stopping = true;
    // A lent thread may not have come to the job yet, and may be the caller.
    if (!std::exchange(run->taken, true)) return finish({}, lock);
    end_session(lock);
    changed_.wait(lock, [&] { return run_ != run; });
}

void Runner::suspend() {
    Lock lock(mutex_);
    if (!run_) return;
    const bool news = !std::exchange(run_->suspended, true);
    end_session(lock);
    release_unused_claim();
    lock.unlock();
    if (news) log_.write(LogLevel::info, "suspended");
}

void Runner::resume() {
    Lock lock(mutex_);
    if (!run_ || !run_->suspended) return;
    claim();
    run_->suspended = false;
    changed_.notify_all();
    lock.unlock();
    log_.write(LogLevel::info, "resumed");
}

bool Runner::scanning() {
    const Lock lock(mutex_);
    return session_ != nullptr;
}

void Runner::close() {
    Lock lock(mutex_);
    closed_ = true;
    std::thread thread = std::move(thread_);
    lock.unlock();
    stop();
    if (thread.joinable()) thread.join();
}

}  // namespace petal::client
