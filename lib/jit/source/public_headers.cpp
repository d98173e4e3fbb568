#include "jit/source/public_headers.hpp"

#include "support/lazy.hpp"

namespace cuload::detail {

const std::vector<Header>& public_headers() {
    struct Table {
        std::vector<Header> headers{
#include "public_headers.inc"
        };
    };
    return immortal<Table>().headers;
}

}  // namespace cuload::detail
