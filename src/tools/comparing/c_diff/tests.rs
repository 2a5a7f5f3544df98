use super::*;

const OLD: &str = "
/* parses a request */

int FUN_00401000(char *param_1,int param_2)

{
  int iVar1;
  long lVar2;
  char local_48 [64];

  iVar1 = FUN_00402000(param_1,0x404010);
  lVar2 = DAT_00404020 + iVar1;
  memcpy(local_48,param_1,(long)param_2);
  return iVar1 - lVar2;
}
";

/// The same, moved, renumbered and broken differently.
const MOVED: &str = "
int FUN_00401100(char *param_1,int param_2)

{
  long lVar1;
  int iVar2;
  char local_58 [64];

  iVar2 = FUN_00402100
                (param_1,0x405010);
  lVar1 = DAT_00405020 + iVar2;
  memcpy(local_58,param_1,(long)param_2);
  return iVar2 - lVar1;
}
";

fn diff(old: &str, new: &str) -> String {
    let code = |c: &str, at| Code { c: c.to_owned(), addresses: vec![at..=at] };
    let functions = [
        ("FUN_00401000", "FUN_00401100"),
        ("FUN_00402000", "FUN_00402100"),
        ("FUN_00403000", "FUN_00403100"),
    ];
    let functions = functions.map(|(a, b)| (a.to_owned(), b.to_owned())).into();
    unified(&code(old, 0x40_4010), &code(new, 0x40_5010), &functions)
}

fn changed_lines(from: &str, to: &str) -> Vec<String> {
    let diff = diff(OLD, &MOVED.replace(from, to));
    let changed = diff.lines().filter(|line| line.starts_with(['-', '+']));
    changed.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn what_has_only_moved_or_been_named_is_no_difference() {
    assert_eq!(diff(OLD, MOVED), "");
    let named = OLD.replace("iVar1", "count").replace("DAT_00404020", "base");
    assert_eq!(diff(&named.replace("param_1", "text"), MOVED), "");
}

#[test]
fn a_new_check_is_its_own_lines_and_not_those_that_it_indents() {
    let copy = "memcpy(local_58,param_1,(long)param_2);";
    let checked = MOVED.replace(copy, &format!("if (param_2 < 0x41) {{\n    {copy}\n  }}"));
    let expected = "\
@@ -13 +12 @@
   iVar2 = FUN_00402100 (text,0x405010);
   lVar1 = DAT_00405020 + iVar2;
+  if (param_2 < 0x41) {
     memcpy(local_58,text,(long)param_2);
+  }
   return iVar2 - lVar1;
 }
";
    assert_eq!(diff(&OLD.replace("param_1", "text"), &checked), expected);
}

#[test]
fn a_change_that_looks_like_noise_is_shown() {
    let cases = [
        ("[64]", "[32]", "+ char local_58 [32];"),
        ("int iVar2", "uint iVar2", "+ uint iVar2;"),
        ("iVar2 - lVar1", "lVar1 - iVar2", "+ return lVar1 - iVar2;"),
        ("(long)", "(ulong)", "+ memcpy(local_58,param_1,(ulong)param_2);"),
        ("(long)param_2", "(long)param_1", "+ memcpy(local_58,param_1,(long)param_1);"),
        ("memcpy", "strncpy", "+ strncpy(local_58,param_1,(long)param_2);"),
        ("FUN_00402100", "FUN_00403100", "+ iVar2 = FUN_00403100 (param_1,0x405010);"),
        ("0x405010", "0x405011", "+ iVar2 = FUN_00402100 (param_1,0x405011);"),
    ];
    for (from, to, added) in cases {
        let lines = changed_lines(from, to);
        assert!(lines.len() == 2 && lines[1] == added, "{to}: {lines:#?}");
    }
}

#[test]
fn fuzzed_text_does_not_differ_from_itself() {
    fuzz::texts(&[OLD, MOVED], 300, |c| {
        let code = Code { c: c.to_owned(), addresses: Vec::new() };
        assert_eq!(unified(&code, &code, &HashMap::new()), "");
    });
}
