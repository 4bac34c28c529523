#include "hooks/wc-symbol-hooks.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#define DATA_SLOT R_X86_64_GLOB_DAT
#define JUMP_SLOT R_X86_64_JUMP_SLOT
#elif defined(__aarch64__)
#define DATA_SLOT R_AARCH64_GLOB_DAT
#define JUMP_SLOT R_AARCH64_JUMP_SLOT
#else
#error "libcapture supports x86-64 and aarch64"
#endif

/* A vtable starts with an offset and the class's type information. */
#define VTABLE_HEAD 2

void *wc_find_symbol(const char *library, const char *symbol)
{
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle != NULL ? dlsym(handle, symbol) : NULL;
}

void *wc_find_called_symbol(const char *library, const char *symbol)
{
  void *global = dlsym(RTLD_DEFAULT, symbol);
  return global != NULL ? global : wc_find_symbol(library, symbol);
}

int wc_find_method(void *const *vtable, const char *method)
{
  Dl_info info;
  const Elf64_Sym *symbol = NULL;
  if (vtable == NULL || !dladdr1(vtable, &info, (void **)&symbol, RTLD_DL_SYMENT) || symbol == NULL)
    return -1;

  int found = -1;
  for (size_t i = VTABLE_HEAD; i < symbol->st_size / sizeof *vtable; i++) {
    if (!dladdr(vtable[i], &info) || info.dli_saddr != vtable[i] || info.dli_sname == NULL ||
        strstr(info.dli_sname, method) == NULL)
      continue;
    if (found >= 0)
      return -1;
    found = (int)i - VTABLE_HEAD;
  }
  return found;
}

typedef struct {
  const char *library;
  const char *symbol;
  void *replacement;
  bool succeeded;
} Request;

typedef struct {
  uintptr_t base;
  uintptr_t tags[DT_NUM];
  uintptr_t sealed_start; /* the pages that the loader has made read-only */
  uintptr_t sealed_end;
} Object;

static uintptr_t page_of(uintptr_t address)
{
  return address & ~((uintptr_t)getpagesize() - 1);
}

static void *pointer_to(uintptr_t address)
{
  return (void *)address;
}

/* glibc has added the base to these addresses, and musl has not. */
static const void *table_of(const Object *object, int tag)
{
  uintptr_t address = object->tags[tag];
  return pointer_to(address < object->base ? object->base + address : address);
}

static void read_headers(Object *object, const struct dl_phdr_info *info)
{
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *header = &info->dlpi_phdr[i];
    uintptr_t start = object->base + header->p_vaddr;
    if (header->p_type == PT_GNU_RELRO) {
      object->sealed_start = page_of(start);
      object->sealed_end = page_of(start + header->p_memsz);
    }
    if (header->p_type != PT_DYNAMIC)
      continue;
    for (const Elf64_Dyn *entry = pointer_to(start); entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
        object->tags[entry->d_tag] = entry->d_un.d_ptr;
    }
  }
}

static bool write_slot(const Object *object, uintptr_t slot, void *value)
{
  void *page = pointer_to(page_of(slot));
  bool is_sealed = object->sealed_start <= slot && slot < object->sealed_end;
  if (is_sealed && mprotect(page, (size_t)getpagesize(), PROT_READ | PROT_WRITE) != 0)
    return false;
  __atomic_store_n((void **)pointer_to(slot), value, __ATOMIC_RELEASE);
  if (is_sealed)
    mprotect(page, (size_t)getpagesize(), PROT_READ);
  return true;
}

static void redirect_in_table(const Object *object, int table, int size, Request *request)
{
  const Elf64_Rela *relocations = table_of(object, table);
  const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
  const char *names = table_of(object, DT_STRTAB);
  for (size_t i = 0; i < object->tags[size] / sizeof *relocations; i++) {
    uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
    if (type != DATA_SLOT && type != JUMP_SLOT)
      continue;
    const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
    if (strcmp(name, request->symbol) == 0 &&
        write_slot(object, object->base + relocations[i].r_offset, request->replacement))
      request->succeeded = true;
  }
}

static int redirect_in_object(struct dl_phdr_info *info, size_t size, void *data)
{
  Request *request = data;
  const char *slash = strrchr(info->dlpi_name, '/');
  if (slash == NULL || strcmp(slash + 1, request->library) != 0)
    return 0;

  Object object = {.base = info->dlpi_addr};
  read_headers(&object, info);
  redirect_in_table(&object, DT_RELA, DT_RELASZ, request);
  redirect_in_table(&object, DT_JMPREL, DT_PLTRELSZ, request);
  return 0;
}

bool wc_redirect(const char *library, const char *symbol, void *replacement)
{
  Request request = {library, symbol, replacement};
  dl_iterate_phdr(redirect_in_object, &request);
  return request.succeeded;
}
