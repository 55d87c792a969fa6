/* For C and C++. */
#pragma once

/* The release that these headers belong to. */
#define FLATRUN_VERSION "0.1.0"
