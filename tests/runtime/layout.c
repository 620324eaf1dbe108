/* Prints the layout of every struct and the value of every constant. The script that builds it lists them. */
#include <stddef.h>
#include <stdio.h>

#include <tenon/ffi.h>

#define STRUCT(type) printf("%s: size %zu, alignment %zu\n", #type, sizeof(type), _Alignof(type));
#define FIELD(type, field) \
    printf("%s.%s: offset %zu, size %zu\n", #type, #field, offsetof(type, field), sizeof(((type *)0)->field));
#define CONSTANT(name) printf("%s = %ld\n", #name, (long)(name));

int main(void)
{
#ifdef LIST
#include LIST
#endif
    return 0;
}
