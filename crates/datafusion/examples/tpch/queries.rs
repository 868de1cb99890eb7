//! The 22 queries, from the specification's templates and its validation parameters.

const PARAMETERS: [&[&str]; 22] = [
    &["90"],
    &["15", "BRASS", "EUROPE"],
    &["BUILDING", "1995-03-15"],
    &["1993-07-01"],
    &["ASIA", "1994-01-01"],
    &["1994-01-01", "0.06", "24"],
    &["FRANCE", "GERMANY"],
    &["BRAZIL", "AMERICA", "ECONOMY ANODIZED STEEL"],
    &["green"],
    &["1993-10-01"],
    &["GERMANY", "0.0001 / :scale"],
    &["MAIL", "SHIP", "1994-01-01"],
    &["special", "requests"],
    &["1995-09-01"],
    &["1996-01-01"],
    &["Brand#45", "MEDIUM POLISHED", "49", "14", "23", "45", "19", "3", "36", "9"],
    &["Brand#23", "MED BOX"],
    &["300"],
    &["Brand#12", "Brand#23", "Brand#34", "1", "10", "20"],
    &["forest", "1994-01-01", "CANADA"],
    &["SAUDI ARABIA"],
    &["13", "31", "23", "29", "30", "18", "17"],
];

/// The text of query `number`, from 1 to 22, as one statement.
pub fn query(number: usize, scale: f64) -> String {
    let template = tpchgen::q_and_a::queries::query(number as i32).expect("22 queries");
    let mut text = template.to_owned();
    // From the last, so that `:1` does not match the start of `:10`.
    for (index, value) in PARAMETERS[number - 1].iter().enumerate().rev() {
        text = text.replace(&format!(":{}", index + 1), value);
    }
    let text = text.replace(":scale", &scale.to_string()).replace("day (3)", "day");
    let statements: Vec<_> = text.split(';').collect();
    match (number, statements[0].split_once(" as\n")) {
        (15, Some((_, view))) => {
            format!("with revenue (supplier_no, total_revenue) as ({view}) {}", statements[1])
                .replace("revenue:s", "revenue")
        }
        (2, _) | (18, _) | (21, _) => format!("{} limit 100", statements[0]),
        (3, _) => format!("{} limit 10", statements[0]),
        (10, _) => format!("{} limit 20", statements[0]),
        _ => statements[0].to_owned(),
    }
}
