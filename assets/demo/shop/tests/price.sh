. tests/expect.sh
. lib/price.sh

expect "dollars and cents" '$19.99' "$(price 1999)"
expect "a few cents" '$3.05' "$(price 305)"
exit "$failed"
