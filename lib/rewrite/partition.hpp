#pragma once

#include "image/image_data.hpp"
#include "rewrite/pointer_table.hpp"

namespace cuload::detail {

/// A whole program that is one part of a PTX module.
struct Piece {
    /// A variable of another piece, of which this one has a copy.
    struct Copy {
        std::string symbol;
        std::string local_symbol;
        std::size_t bytes;
    };

    std::string text;
    PointerTable pointers;
    std::vector<Copy> copies;
};

/// Cuts a PTX module into pieces that are compiled and loaded apart, and still behave as one module:
/// - the storage, which defines the variables;
/// - a piece for each kernel whose every use of a variable is of a form that is known to be safe. It points at global
///   variables, and has copies of constants, whose addresses it keeps to itself;
/// - the joint piece, with all else: function pointers and the variables that are initialised with them, addresses of
///   constants that go anywhere, device-side launches, and what was not understood.
/// A kernel's code is read only when that kernel is asked about. Any thread may use it.
class Partition {
public:
    /// A kernel's statement, or one of these two.
    using Id = std::size_t;
    static constexpr Id storage = SIZE_MAX;
    static constexpr Id joint = SIZE_MAX - 1;

    /// `imported` are the symbols of variables that the module declares and someone else owns.
    Partition(const Image& ptx, const std::vector<std::string>& imported);
    /// For these kernels of another module from the source of `core`, whose variables they use in place of that
    /// module's own. They make up the joint piece, and there is no other.
    Partition(const Image& ptx, const Partition& core, const std::set<std::string>& kernels);

    /// Whether those kernels can work apart from all others.
    bool stands_alone() const;
    /// Why the module must stay whole, if it must.
    std::optional<std::string> obstacle() const;

    const Image& image() const noexcept { return ptx_; }
    /// The piece that defines a kernel or a variable. What the outline does not list can only be in the joint one.
    Id home_of(std::string_view symbol) const;
    /// What that piece calls a variable. The driver hides some of the names that compilers give their literals.
    std::string name_at_home(std::string_view symbol) const;
    /// Whether other pieces have copies of this variable, and not pointers to it.
    bool is_copied(std::string_view symbol) const;
    /// The pieces that have a copy of it.
    std::set<Id> readers_of(std::string_view symbol) const;

    Piece piece(Id id) const;
    /// Whether a kernel can be a module by itself, with nothing to bind: it has a piece of its own, and reaches no
    /// variable but literals.
    bool shares_nothing(std::size_t kernel) const;
    /// That module, which has its own literals.
    std::string module_of(std::size_t kernel) const;
    /// A compiler's log about a piece, with the module's line numbers in place of the piece's.
    std::string with_original_lines(Id id, std::string_view log) const;

private:
    void find_dynamic_shared();
    void find_joint_variables();
    const Variable* twin_of(const Variable& foreign) const;
    std::size_t alignment_of(std::size_t variable) const;
    void write_variable(std::size_t index, PieceWriter& writer) const;
    bool is_unparted(std::size_t index) const;
    bool is_copied(std::size_t index) const;
    bool is_renamed(std::size_t index) const;
    bool can_be_parted(std::size_t code) const;
    Id home_of(std::size_t index) const;
    Indices roots_of(Id id) const;
    Indices needs_of(Id id) const;
    /// `variables` is the piece whose variables it defines.
    Piece write(Id id, Id variables, PieceWriter& writer) const;
    void write_code(std::size_t index, const ptx::Indices& pointed, const PointerTable& pointers,
                    PieceWriter& writer) const;

    Image ptx_;
    const ptx::Graph& module_;
    Indices imported_;
    Indices joint_variables_;
    /// Kernels whose address is taken. Only known where the device runtime is used, without which it is of no use.
    Indices launched_by_device_;
    Indices dynamic_shared_;
    /// With a core: the kernels, and the core's symbol for each variable that it has too.
    Indices guests_;
    std::map<std::string, std::string, std::less<>> in_core_;
    /// The strictest of the core's, which its kernels here must have too.
    std::size_t shared_alignment_ = 0;
    /// `can_be_parted` of each function, which many kernels may call.
    std::vector<Lazy<bool>> partable_;
};

}  // namespace cuload::detail
