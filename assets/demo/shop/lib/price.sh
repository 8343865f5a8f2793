# A price as the customer sees it.
price() {
    echo "\$$(($1 / 100)).$(($1 % 100))"
}
