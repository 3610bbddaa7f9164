#!/bin/sh
# usage: embed.sh FILE...
# Prints the object files as the C table ONTAP_BUILTIN_FILES.
set -eu

echo '#include "collectors/ontap/definitions/catalog.h"'
echo 'const struct builtin_file ONTAP_BUILTIN_FILES[] = {'
for file; do
    echo "{\"built-in ${file##*/}\","
    sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' "$file"
    echo '},'
done
echo '{0}};'
