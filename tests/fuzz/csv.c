#include "tests/fuzz/text_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text(&csv_text_reader, size % 4 < 2 ? INPUT_CSV : INPUT_TSV, data, size);
}
