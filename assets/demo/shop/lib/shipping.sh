# What it costs to ship an order of this total.
shipping() {
    echo 499
}
