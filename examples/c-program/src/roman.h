/* Prints a number from 1 to 3999 in Roman numerals. */
void print_roman(int number);
