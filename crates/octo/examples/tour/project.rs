//! The scratch project: a tiny shop, in shell so that it runs anywhere, with one failing test.

use octo_testkit::Scratch;

pub const FAULTY: &str = "echo $(( $1 / 100 * (100 - $2) ))";
pub const MENDED: &str = "echo $(( $1 * (100 - $2) / 100 ))";

const README: &str = "# Shop

Prices are whole cents. A discount rounds down once, at the end.

Run the tests with `sh test.sh`.
";

const CART: &str = r#". ./src/price.sh

# total PERCENT_OFF PRICE...
total() {
    percent=$1 sum=0
    shift
    for price in "$@"; do sum=$((sum + price)); done
    discount "$sum" "$percent"
}
"#;

const TEST: &str = r#". ./src/cart.sh

check() {
    if [ "$2" = "$3" ]; then echo "ok    $1"; else echo "FAIL  $1: got $2, want $3"; failed=1; fi
}

check "whole dollars" "$(total 10 1000 2000)" 2700
check "odd cents" "$(total 10 1999)" 1799
exit "${failed:-0}"
"#;

pub fn create() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("README.md", README);
    scratch.write("src/cart.sh", CART);
    scratch.write(
        "src/price.sh",
        format!("# discount CENTS PERCENT\ndiscount() {{\n    {FAULTY}\n}}\n"),
    );
    scratch.write("test.sh", TEST);
    scratch.git(&["rm", "-q", "notes.txt"]);
    scratch.git(&["add", "."]);
    scratch.git(&["commit", "-qm", "Add the shop"]);
    scratch
}
