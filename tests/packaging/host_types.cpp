// Host types that a lookup must take with none of their constructors or functions defined. It only has to link.
#include <array>
#include <cuload/cuload.hpp>

// NOLINTBEGIN(misc-use-internal-linkage, cppcoreguidelines-*, modernize-*): these are users' types
struct Node {
    Node* next;
    float value;
};

struct Seeded {
    Seeded();
    int seed;
};

struct Copied {
    Copied() = default;
    Copied(const Copied& other);
    float value;
};

struct Material {
    virtual float shade() const;
};

float only_on_device(float);

struct WithDefault {
    float (*apply)(float) = only_on_device;
};

struct Packed {
    union {
        Copied pair;
        int bits;
    };
};

struct Incomplete;

template <class T>
struct Box {
    T value;
    int count;
};

template <int N>
struct Level {
    Level<N + 1>* finer;
};

void look_up(const cuload::Module& code) {
    code.global<Node>("node");
    code.global<Packed[]>("blocks");
    code.kernel<void(Node, Node*, Box<Seeded>, Box<Copied>*, Box<Material>*, WithDefault*)>("a");
    code.kernel<void(Incomplete*, Box<Incomplete>*, std::array<Incomplete, 2>*, Box<Box<Incomplete>*>, Level<0>*)>("b");
}
// NOLINTEND(misc-use-internal-linkage, cppcoreguidelines-*, modernize-*)

int main() {}
