#include "archive/draft.h"

bool draft_begin(struct segment_draft *draft, struct archive_change *change, enum tier tier,
                 struct error *error)
{
    *draft = (struct segment_draft){.writer.tier = tier, .change = change};
    draft->writer.fd = archive_change_draft(change, &draft->number, error);
    return draft->writer.fd >= 0;
}

bool draft_finish(struct segment_draft *draft, struct archive_file file, struct error *error)
{
    if (draft->writer.series_count == 0)
        return true;
    if (!segment_finish(&draft->writer))
        return fail_errno(error, "cannot write to %s/" ARCHIVE_DIRECTORY,
                          draft->change->spool->path);
    file.tier = draft->writer.tier;
    file.range = draft->writer.range;
    file.size = (int64_t)draft->writer.size;
    archive_change_add(draft->change, draft->number, &file);
    return true;
}

void draft_free(struct segment_draft *draft)
{
    file_close(&draft->writer.fd);
    segment_writer_free(&draft->writer);
}
