# The total of a cart, given as pairs of a price and a count.
total() {
    sum=0
    while [ $# -gt 0 ]; do
        sum=$((sum + $1 + $2))
        shift 2
    done
    echo "$sum"
}
