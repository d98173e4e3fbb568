#pragma once

#include <cuload/detail/api.hpp>

namespace cuload::detail {

/// Base of everything that a `Handle` shares.
class CULOAD_API Counted {
public:
    Counted() = default;
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;
    virtual ~Counted();

    void retain() const noexcept;
    void release() const noexcept;
    /// False if its last owner has let go, and it is about to be destroyed.
    bool try_retain() const noexcept;

private:
    mutable long owners_ = 0;
};

/// Shared ownership of a type that may be incomplete. It stands in for `std::shared_ptr` because
/// <memory> takes longer to compile than all of cuload's headers together.
template <class T>
class Handle {
public:
    Handle() = default;
    explicit Handle(T* object) noexcept : object_{object} { retain(); }
    Handle(const Handle& other) noexcept : object_{other.object_} { retain(); }
    Handle(Handle&& other) noexcept : object_{other.object_} { other.object_ = nullptr; }

    template <class Derived>
        requires(__is_base_of(T, Derived))
    Handle(const Handle<Derived>& other) noexcept : Handle{other.get()} {}

    Handle& operator=(Handle other) noexcept {
        const Counted* const previous = object_;
        object_ = other.object_;
        other.object_ = previous;
        return *this;
    }

    ~Handle() {
        if (object_ != nullptr) object_->release();
    }

    explicit operator bool() const noexcept { return object_ != nullptr; }
    T* get() const noexcept { return static_cast<T*>(const_cast<Counted*>(object_)); }
    T* operator->() const noexcept { return get(); }
    T& operator*() const noexcept { return *get(); }

private:
    void retain() const noexcept {
        if (object_ != nullptr) object_->retain();
    }

    const Counted* object_ = nullptr;
};

template <class T, class... Args>
Handle<T> make(Args&&... args) {
    return Handle<T>{new T(static_cast<Args&&>(args)...)};
}

}  // namespace cuload::detail
