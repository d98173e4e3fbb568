#include <nanobind/nanobind.h>

namespace cuload::python {
void bind_tool(nanobind::module_& module);
}  // namespace cuload::python

NB_MODULE(_core, module) { cuload::python::bind_tool(module); }
