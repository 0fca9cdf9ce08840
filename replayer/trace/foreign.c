/* SPDX-License-Identifier: MIT */
#include "foreign.h"

#include <regex.h>

#define NEXT "[ \t,;|]+"
#define WHOLE "[0-9]+"
#define DECIMAL "[0-9]+[.,][0-9]+"
#define LINE(fields) "^[ \t]*" fields "[ \t,;|]*$"

static const struct {
    const char *pattern, *name;
} layouts[] = {
    {LINE(WHOLE NEXT "[rw]" NEXT WHOLE NEXT WHOLE NEXT WHOLE),
     "Alibaba's (device, R or W, bytes, bytes, microseconds)"},
    /* A time of 2001 to 2033 in seconds. With spaces between, it would be an ascii line. */
    {LINE("1[0-9]{9} *[\t,;] *" WHOLE NEXT WHOLE NEXT "[01]" NEXT WHOLE),
     "Tencent's (seconds, sector, sectors, 1 for a write, volume)"},
    {LINE(DECIMAL NEXT "(" DECIMAL NEXT ")?[rw]" NEXT WHOLE NEXT WHOLE NEXT WHOLE),
     "SYSTOR '17 (seconds, response, R or W, LUN, bytes, bytes)"},
    {LINE("[12]" NEXT WHOLE NEXT "[028a][8a]" NEXT WHOLE NEXT "[0-9]{2,}"),
     "CloudPhysics' (version, time, SCSI opcode, bytes, sector)"},
    {"block_(rq|bio)_[a-z]+: ", "block events from ftrace or perf"},
};

void refuse_if_foreign(const line_reader *lines, text_line record)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        regex_t pattern;
        if (regcomp(&pattern, layouts[i].pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
            fail("out of memory");
        bool matches = !regexec(&pattern, record.start, 0, NULL, 0);
        regfree(&pattern);
        if (matches)
            lines_refuse(lines,
                         "this layout is %s, which replay does not read. Convert it to spc: "
                         "device,sector,bytes,R|W,seconds. If it is another, give --format",
                         layouts[i].name);
    }
}
