#include "tests/fuzz/text_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text(&json_text_reader, INPUT_JSON, data, size);
}
