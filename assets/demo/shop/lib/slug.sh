# A product's name as it appears in an address.
slug() {
    echo "$1" | tr 'A-Z' 'a-z'
}
