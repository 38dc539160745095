#include "roman.h"

#include <stdio.h>

static const struct {
    int value;
    const char *letters;
} PARTS[] = {{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"},
             {40, "XL"},  {10, "X"},   {9, "IX"},  {5, "V"},    {4, "IV"},  {1, "I"}};

void print_roman(int number) {
    for (int part = 0; number > 0; part++) {
        for (; number >= PARTS[part].value; number -= PARTS[part].value) {
            fputs(PARTS[part].letters, stdout);
        }
    }
    putchar('\n');
}
