failed=0

# expect NAME WANTED GOT
expect() {
    if [ "$2" = "$3" ]; then
        printf '\033[32mok\033[0m    %s\n' "$1"
    else
        printf '\033[31mFAIL\033[0m  %s: wanted %s, got %s\n' "$1" "$2" "$3"
        failed=1
    fi
}
