/* files.h: values to and from files. The path "-" is the standard stream.
 * Errors name the file. The program must ignore SIGPIPE and SIGXFSZ, so that a closed pipe and a
 * file that is too large come back as errors. */
#pragma once

#include "lang/builtin.h"

typedef struct ReadOptions ReadOptions; /* of io/format.h */

/* Whether a path ends as data files do: ".npy", ".CSV", ".tsv.gz". */
bool path_names_data(const char *path);

/* All that a file holds. Several arrays, one after another, give a tuple. */
Value file_load(Ctx *c, const Session *session, const char *path);
Value file_load_with(Ctx *c, const Session *session, const char *path, ReadOptions options);

/* The same, a value at a time, each as soon as it has arrived: .npy may give several, and any other
 * format gives one. The first read of an empty file is an error. At the end `*v` is FAILURE and
 * the result true. A large array in a pipe is given as soon as it starts to arrive. */
typedef struct Reader Reader;
Reader *file_open(Ctx *c, const Session *session, const char *path);
bool file_next(Ctx *c, Reader *reader, Value *v);
void file_close(Reader *reader);

/* If nothing holds the last value any more, makes sure that all of it was there. */
bool file_check_unused(Ctx *c, Reader *reader);

/* Refuses, before any work is done, a path whose suffix names no format. */
bool file_check_target(Ctx *c, const char *path);

/* Takes `v`, and writes it in the format of that name or, given NULL, the one that the suffix
 * names. Standard output, devices and pipes need neither: they get .npz if `v` holds a record, and
 * else .npy. A file is replaced whole or not at all. Standard output is flushed first. */
bool file_save(Ctx *c, const Session *session, const char *path, const char *format, Value v);
bool file_save_compressed(Ctx *c, const Session *session, const char *path, Value v);

/* The same, a value at a time, for a format in which they can follow one another. For any other,
 * file_begin gives NULL and no error. Unless it was committed, file_end leaves the old file. */
typedef struct Writer Writer;
Writer *file_begin(Ctx *c, const Session *session, const char *path, const char *format);
bool file_append(Ctx *c, Writer *writer, Value v);
bool file_commit(Ctx *c, Writer *writer);
void file_end(Ctx *c, Writer *writer);

/* Refuses what file_save would, and touches no file and no element. Gives what `load` would then
 * give, or none if that depends on the elements. */
Value file_rehearse(Ctx *c, const char *path, const char *format_name, Value v);

const char *value_to_path(Ctx *c, Value v);

/* load, save and glob. */
extern const Builtin file_builtins[];
