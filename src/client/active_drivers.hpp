// The drivers that blocking calls are running on their callers' threads, so that `Client::stop` can end them.
#pragma once

#include <mutex>
#include <set>

#include "net/driver.hpp"

namespace petal::client {

class ActiveDrivers {
public:
    /// While it lives, `stop_all` reaches the driver.
    class Entry {
    public:
        Entry(ActiveDrivers& active_drivers, net::Driver& driver)
            : active_drivers_(active_drivers), driver_(driver) {
            const std::lock_guard lock(active_drivers_.mutex_);
            active_drivers_.drivers_.insert(&driver_);
        }
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;
        ~Entry() {
            const std::lock_guard lock(active_drivers_.mutex_);
            active_drivers_.drivers_.erase(&driver_);
        }

    private:
        ActiveDrivers& active_drivers_;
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
