#include <stdlib.h>

#include "roman.h"

int main(int count, char **arguments) {
    for (int index = 1; index < count; index++) {
        print_roman(atoi(arguments[index]));
    }
}
