// A library with nothing in it, which lends its name to the driver. See meson.build.
