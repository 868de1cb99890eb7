//! A column of delimited text, as people save it.

use crate::sandbox::Sandbox;

/// A sandbox with the filter `names`.
fn with_names(names: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.pipe(names, "build --seed 1 --fpr 1e-9 -o names").ok();
    sandbox
}

#[test]
fn every_way_of_saving_gives_the_same_filter() {
    let sandbox = with_names("Ann\nLee, Bo\n007\n");
    for table in [
        "id,name\n1,Ann\n2,\"Lee, Bo\"\n3,007\n",
        "id;name\r\n1,5;Ann\r\n2,5;Lee, Bo\r\n3,5;007",
        "id\tname\r1\tAnn\r2\tLee, Bo\r3\t007\r",
        "name|id\nAnn|1\nLee, Bo|2\n007|3\n",
        "\u{feff}\"NAME\",\"id\"\n\"Ann\",\"1\"\n\"Lee, Bo\",\"2\"\n\"007\",\"3\"\n",
        "id, Name , note\n1, Ann , x\n2, \"Lee, Bo\", y\n3, 007, z\n",
        "Customers, 2024\n\nid,name\n1,Ann\n2,\"Lee, Bo\"\n3,007\n",
        "Name,,\n,,\nid,name,note\n1,Ann,\n2,\"Lee, Bo\",\n3,007,\n,,\n",
        "Name;export\nid;x;name\n1;;Ann\n2;;Lee, Bo\n3;;007\nend\n",
        "sep=;\nid;name;\n1;Ann;\n\n   \n2;Lee, Bo;\n4;;\n5;\"\";\n3;007;;;\n",
        "\"a\nnote\",name\n\"two\nlines, \"\"quoted\"\"\",Ann\n5\" disk,\"Lee, Bo\"\n\"a\" b,007\n",
        "name\nAnn\nLee, Bo\n\"007\"\n",
        "name,consent\nAnn,sms|name|post\n\"Lee, Bo\",post\n007,post\n",
        "id\tname\tnote\n1\tAnn\ta, name, b, c\n2\tLee, Bo\t\n3\t007\t\n",
        "Name,name\nx,Ann\ny,\"Lee, Bo\"\nz,007\n",
    ] {
        sandbox.pipe(table, "build --column name --seed 1 --fpr 1e-9 -o filter").ok();
        assert!(sandbox.read("filter") == sandbox.read("names"), "{table:?}");
    }
}

#[test]
fn rows_that_end_before_the_column_are_counted() {
    let run = with_names("Ann\n").pipe("id,name\n1,Ann\n2\n3\n", "check names --column name");
    assert_eq!(run.says("too short for the column: 2").ok(), "1,Ann\n");
}

#[test]
fn a_value_that_equals_the_column_name_is_a_key() {
    let sandbox = with_names("a\nname\n");
    for table in [",name\n0,a\n1,name\n", "name\na\nname\n"] {
        assert_eq!(sandbox.pipe(table, "check names --column name -c").ok(), "2\n");
    }
}

#[test]
fn check_prints_whole_rows_as_they_were_written() {
    let sandbox = with_names("say \"hi\"\nAnn\n");
    sandbox.write(
        "t",
        "Title\r\nnote,name\r\n\"a\r\nb\", Ann\r\nc,Bo\r\nd,\r\ne,\"say \"\"hi\"\"\"\r\n",
    );
    let rows = "\"a\r\nb\", Ann\r\ne,\"say \"\"hi\"\"\"\r\n";
    assert_eq!(sandbox.run("check names --column name t").ok(), rows);
    let twice = sandbox.run("check names --column name -v --header t t").ok();
    assert_eq!(twice, "note,name\r\nc,Bo\r\nc,Bo\r\n");
}

#[test]
fn a_padded_cell_matches_the_key_with_or_without_its_spaces() {
    let sandbox = with_names("Ann \nBo\n");
    let table = "name,id\nAnn ,1\nBo ,2\n\"Bo \",3\n";
    assert_eq!(sandbox.pipe(table, "check names --column name").ok(), "Ann ,1\nBo ,2\n");
}

#[test]
fn rows_that_span_reads_are_whole() {
    let rows = |step| (0..40_000).step_by(step).map(|id| format!("\"x\r\n{id}\",key {id}\r\n"));
    let sandbox =
        with_names(&(0..40_000).step_by(3).map(|id| format!("key {id}\n")).collect::<String>());
    let table = format!("note,name\r\n{}", rows(1).collect::<String>());
    assert!(sandbox.pipe(&table, "check names --column name").ok() == rows(3).collect::<String>());
    sandbox.pipe(table + "a,b,c", "check names --column name").fails("line 80002:");
}

#[test]
fn cells_of_megabytes_are_kept_whole() {
    let long = "x".repeat(2 << 20);
    let sandbox = with_names(&long);
    for table in [format!("name\n{long}y\n{long}"), format!("{long},name\n\"{long}\",{long}")] {
        assert_eq!(sandbox.pipe(table, "check names --column name -c").ok(), "1\n");
    }
}

#[test]
fn an_unknown_column_lists_those_present() {
    let sandbox = Sandbox::new();
    let run = |table| sandbox.pipe(table, "build --column mail -o filter");
    run("Report, May\n\nid;e-mail;price\n1;a;1,5\n2;b;2,5\n").fails(r#""id", "e-mail", "price""#);
    run("address\na\nb\n").fails(r#"the columns are "address""#);
    run("Mail,MAIL\na,b\n").fails("2 columns");
    assert!(sandbox.files().is_empty());
    run("").exits(0).says("0 keys");
}

#[test]
fn quoting_that_would_lose_keys_is_an_error() {
    let sandbox = Sandbox::new();
    let run = |table| sandbox.pipe(table, "build --column name -o filter");
    run("id,name\n1,a\n\n2,\"b\n3,c\n").fails("line 4: a quote opens a cell and is never closed");
    run("id,name\n\"1,a\n2,\"b\"\n3,c\n").fails("line 2: a stray quote");
    run("id,name\r1,a\r2,5,b\r").fails("line 3: the row has 3 cells");
}
