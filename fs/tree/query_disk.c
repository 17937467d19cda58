#include "fs/tree/query_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/sql/split.h"

static const char directory_name[] = "queries";
/* Outside the directory, in which any name may be a user's. */
static const char temporary_name[] = "query.new";

int query_disk_open(struct query_disk *disk, int store_fd, bool read_only, struct error *err)
{
    *disk = (struct query_disk){ .store_fd = store_fd, .directory_fd = -1 };
    if (!read_only && (mkdirat(store_fd, directory_name, 0700) ? errno != EEXIST : fsync(store_fd)))
        return error_system(err, "making the store's directory for queries");

    disk->directory_fd = openat(store_fd, directory_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->directory_fd < 0 && !(read_only && errno == ENOENT))
        return error_system(err, "opening the store's directory for queries");
    return 0;
}

void query_disk_close(struct query_disk *disk)
{
    if (disk->directory_fd >= 0)
        close(disk->directory_fd);
}

static int read_text(int fd, size_t size, struct buffer *text, struct error *err)
{
    text->size = 0;
    if (size > SQL_MAX_BYTES)
        return error_set(err, -EFBIG, "it is larger than %d MB", SQL_MAX_BYTES >> 20);
    if (!buffer_reserve(text, size))
        return error_memory(err);
    while (text->size < size) {
        ssize_t got = read(fd, text->data + text->size, size - text->size);
        if (got <= 0)
            return got ? error_system(err, "reading") : error_set(err, -EIO, "it is cut short");
        text->size += got;
    }
    return 0;
}

static int read_record(struct query_disk *disk, struct query_record *record, struct buffer *text,
                       struct error *err)
{
    int fd = openat(disk->directory_fd, record->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "opening");

    struct stat stat;
    int rc = fstat(fd, &stat) ? error_system(err, "examining") : 0;
    if (!rc)
        rc = read_text(fd, stat.st_size, text, err);
    close(fd);
    TRY(rc);
    *record = (struct query_record){
        record->name, { text->data, text->size }, stat.st_mode, stat.st_mtim
    };
    return 0;
}

static int may_be_file(const struct dirent *entry)
{
    const char *name = entry->d_name;

    return entry->d_type != DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

int query_disk_read(struct query_disk *disk, struct budget *budget, query_visitor *visit,
                    void *context, struct error *err)
{
    struct dirent **entries = NULL;
    struct buffer text;
    int count = 0, rc = 0;

    if (disk->directory_fd >= 0)
        count = scandirat(disk->directory_fd, ".", &entries, may_be_file, alphasort);
    if (count < 0)
        return error_system(err, "listing the saved queries");

    buffer_init(&text, budget);
    for (int i = 0; i < count; i++) {
        struct query_record record = { .name = entries[i]->d_name };
        if (!rc && (rc = read_record(disk, &record, &text, err)))
            error_prefix(err, "saved query \"%s\"", record.name);
        if (!rc)
            rc = visit(context, &record);
        free(entries[i]);
    }
    free(entries);
    buffer_fini(&text);
    return rc;
}

/* Leaves the reason in errno. The daemon must be able to read the file back, whatever its mode. */
static bool fill_file(int fd, const struct query_record *record)
{
    const struct timespec times[] = { record->modified, record->modified };

    for (size_t done = 0; done < record->text.size;) {
        ssize_t written = write(fd, record->text.data + done, record->text.size - done);
        if (written < 0)
            return false;
        done += written;
    }
    return !fchmod(fd, record->mode | S_IRUSR) && !futimens(fd, times) && !fsync(fd);
}

int query_disk_write(struct query_disk *disk, const struct query_record *record, struct error *err)
{
    unlinkat(disk->store_fd, temporary_name, 0); /* a crash may have left it read-only */

    int fd = openat(disk->store_fd, temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_saved = fd >= 0 && fill_file(fd, record) &&
                    !renameat(disk->store_fd, temporary_name, disk->directory_fd, record->name);
    int rc = is_saved ? 0 : error_system(err, "saving \"%s\" in the store", record->name);
    if (fd >= 0)
        close(fd);
    return rc;
}

int query_disk_remove(struct query_disk *disk, const char *name, struct error *err)
{
    if (unlinkat(disk->directory_fd, name, 0) && errno != ENOENT)
        return error_system(err, "removing \"%s\" from the store", name);
    return 0;
}

int query_disk_sync(struct query_disk *disk, struct error *err)
{
    return fsync(disk->directory_fd) ? error_system(err, "syncing the saved queries") : 0;
}

int query_disk_publish(struct engine *engine, const char *file_name, const struct text *text,
                       struct error *err)
{
    struct file_name stem;
    const char *extension = file_name_split(file_name, &stem);

    if (!extension || strcmp(extension, "sql") != 0 || *file_name == '.')
        return 0;
    return engine->ops->view_set(engine, stem.text, text, err);
}

struct file_name query_disk_name(const char *view)
{
    struct file_name name;

    snprintf(name.text, sizeof name.text, "%s.sql", view);
    return name;
}
