/* Files that users bring: calibration data and models. */
#include "fuzz.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/data.h"
#include "model/sharing_file.h"

FUZZ_TARGET(csv)
{
    struct nimc_data data = {0};

    if (fuzz_accepted(nimc_data_read(&data, fuzz_write("data.csv", text, size), size % 2, &fuzz_err)))
        for (size_t i = 0; i < data.count; i++)
            nimc_data_print_row(fuzz_sink(), &data, &data.rows[i]);
    nimc_data_clear(&data);
}

static void load_model(const char *text, size_t size)
{
    struct nimc_model model;

    if (fuzz_accepted(nimc_model_load(fuzz_write("model", text, size), &model, &fuzz_err)))
        REQUIRE(model.feature_count > 0 && model.feature_count <= NIMC_FEATURE_COUNT && model.parts[0].trees);
    nimc_model_clear(&model);
}

/* As it is, and with the checksum that no fuzzer would find. */
FUZZ_TARGET(model)
{
    const char *body = strchr(text, '\n') ? strchr(text, '\n') + 1 : text;
    char *sealed;
    int length = asprintf(&sealed, "nimc-model 1 %016" PRIx64 "\n%s", nimc_model_checksum(body), body);

    REQUIRE(length > 0);
    load_model(text, size);
    load_model(sealed, (size_t)length);
    free(sealed);
}

FUZZ_TARGET(sharing)
{
    struct nimc_sharing_file file = {0};

    if (fuzz_accepted(nimc_sharing_file_load(fuzz_write("node.sharing", text, size), &file, &fuzz_err)))
        json_decref(nimc_sharing_file_to_json(&file));
    nimc_sharing_file_clear(&file);
}
