for file in lib/*.sh tests/*.sh; do
    sh -n "$file" || exit 1
done
echo "syntax ok"
