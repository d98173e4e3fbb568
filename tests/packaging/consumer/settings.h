#pragma once

struct Settings {
    float factor;
    int offset;
};
