// Says whether the Petal that it links can encrypt its connections.
#include <stdio.h>

#include <petal/petal.h>

int main(void) {
    puts(petal_encryption_available() ? "encryption" : "no encryption");
    return 0;
}
