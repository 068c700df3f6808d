#include "device/metal/api.h"

#include "base/library.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FRAMEWORK(name) LIST("/System/Library/Frameworks/" name ".framework/" name)

ObjectiveC objc;
Metal metal;

/* Without CoreGraphics, a program that has no window has no default device. */
bool metal_load(Ctx *c) {
    static const char *const nothing[] = {NULL};
    static bool is_loaded;
    if (is_loaded) return true;
    is_loaded = library_load(c, FRAMEWORK("Metal"),
                             LIST("MTLCreateSystemDefaultDevice", "MTLCopyAllDevices"), &metal) &&
                library_load(c, FRAMEWORK("Foundation"), nothing, NULL) &&
                library_load(c, FRAMEWORK("CoreGraphics"), nothing, NULL) &&
                library_load(c, LIST("/usr/lib/libobjc.A.dylib"),
                             LIST("objc_msgSend", "sel_registerName", "objc_getClass",
                                  "objc_autoreleasePoolPush", "objc_autoreleasePoolPop"),
                             &objc);
    if (!metal.create_default_device && c->error.kind == ERR_DEVICE) {
        error_clear(c);
        refuse(c, ERR_DEVICE, "Metal is not installed: it is part of macOS");
    }
    return is_loaded;
}

Id metal_string(const char *text) {
    return SEND_WITH(Id, objc.class_named("NSString"),
                     "stringWithCString:encoding:", (const char *, uint64_t), text, METAL_UTF8);
}

const char *metal_text(Id string) {
    const char *text = string ? SEND(const char *, string, "UTF8String") : NULL;
    return text ? text : "";
}

const char *metal_reason(Id error) {
    return error ? metal_text(SEND(Id, error, "localizedDescription")) : "it gives no reason";
}
