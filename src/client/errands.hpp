// The drivers that blocking calls are running on their callers' threads, so that `Client::stop` can end them.
#pragma once

#include <mutex>
#include <set>

#include "net/driver.hpp"

namespace petal::client {

class Errands {
public:
    /// While it lives, `stop_all` reaches the driver.
    class Entry {
    public:
        Entry(Errands& errands, net::Driver& driver) : errands_(errands), driver_(driver) {
            const std::lock_guard lock(errands_.mutex_);
            errands_.drivers_.insert(&driver_);
        }
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;
        ~Entry() {
            const std::lock_guard lock(errands_.mutex_);
            errands_.drivers_.erase(&driver_);
        }

    private:
        Errands& errands_;
        net::Driver& driver_;
    };

    void stop_all() {
        const std::lock_guard lock(mutex_);
        for (net::Driver* driver : drivers_) driver->stop();
    }

private:
    std::mutex mutex_;
    std::set<net::Driver*> drivers_;
};

}  // namespace petal::client
