//! Which Ghidra and which JDK are chosen.

use std::fs;

use super::{fakes, said};

#[test]
fn what_a_variable_named_is_found_again_without_it() {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "my tools/ghidré", "11.4.2", 90);
    let jdk = fakes::jdk(&world, "my tools/jdk", "90-ea");
    let chosen = [&*format!("Ghidra 11.4.2 at {}", ghidra.display()), "JDK 90 at"];

    let mut setup = world.command(&["setup"]);
    setup.env("GHIDRA_INSTALL_DIR", &ghidra).env("JAVA_HOME", &jdk);
    said(&setup.output().unwrap(), 0, &chosen);
    said(&world.run(&["setup"]), 0, &chosen);
}

#[test]
fn the_variable_beats_the_record_and_the_record_beats_a_search() {
    let world = fakes::machine();
    fakes::ghidra_folder(&world, "home/bin/ghidra_12.1", "12.1", 21);
    fakes::ghidra_folder(&world, "ws/recorded", "11.0", 17);
    let named = fakes::ghidra_folder(&world, "named", "11.1", 17);

    said(&world.run(&["setup", "--from", "recorded"]), 0, &["Ghidra 11.0 at"]);
    said(&world.run(&["setup"]), 0, &["Ghidra 11.0 at"]);
    let world = world.env("GHIDRA_INSTALL_DIR", named);
    said(&world.run(&["setup", "--from", "recorded"]), 0, &["GHIDRA_INSTALL_DIR wins"]);
    said(&world.run(&["setup"]), 0, &["Ghidra 11.1 at"]);
}

#[test]
fn a_search_takes_the_newest_by_number_when_the_recorded_one_is_gone() {
    let world = fakes::machine();
    for version in ["9.2", "11.9", "11.10"] {
        fakes::ghidra_folder(&world, &format!("home/bin/ghidra_{version}"), version, 17);
    }
    let gone = fakes::ghidra_folder(&world, "ws/gone", "12.0", 17);
    said(&world.run(&["setup", "--from", "gone"]), 0, &["Ghidra 12.0 at"]);
    fs::remove_dir_all(gone).unwrap();

    said(&world.run(&["setup"]), 0, &["Ghidra 11.10 at"]);
}

#[test]
fn a_wrong_variable_is_an_error_even_though_another_ghidra_is_here() {
    let world = fakes::machine();
    fakes::ghidra_folder(&world, "home/bin/ghidra_12.1", "12.1", 21);
    fakes::ghidra_folder(&world, "old", "10.2.3", 17);
    world.write("source/Ghidra/application.properties", "application.version=12.2\n");
    world.write("release.zip", fakes::release());

    for (folder, why) in [
        ("absent", "cannot be read"),
        ("home", "`Ghidra/application.properties` cannot be read"),
        ("old", "it is Ghidra 10.2.3, and 10.3 or newer is needed"),
        ("source", "source code"),
        ("release.zip", "neither an unpacked release nor"),
    ] {
        let mut setup = world.command(&["setup"]);
        setup.env("GHIDRA_INSTALL_DIR", world.root.join(folder));
        said(&setup.output().unwrap(), 2, &["GHIDRA_INSTALL_DIR is `", folder, why, "unset it"]);
    }
}

#[test]
fn the_oldest_jdk_that_suits_is_chosen_unless_java_home_suits_too() {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "ghidra", "12.1", 91);
    let world = world.env("GHIDRA_INSTALL_DIR", ghidra);
    let [too_old, newer, _] =
        ["90", "100", "92"].map(|major| fakes::jdk(&world, &format!("home/.jdks/{major}"), major));
    fs::remove_file(fakes::jdk(&world, "home/.jdks/jre", "91").join("bin/javac")).unwrap();

    let world = world.env("JAVA_HOME", too_old);
    said(&world.run(&["setup"]), 0, &["JDK 92 at"]);
    said(&world.env("JAVA_HOME", newer).run(&["setup"]), 0, &["JDK 100 at"]);
}

#[test]
fn a_jdk_on_which_scripts_fail_is_the_last_choice() {
    let world = fakes::machine();
    fakes::ghidra_folder(&world, "ws/any", "11.4", 21);
    fakes::ghidra_folder(&world, "ws/demanding", "11.4", 90);
    let jdk = fakes::jdk(&world, "jdk", "90");
    let world = world.env("JAVA_HOME", jdk);

    let text = said(&world.run(&["setup", "--from", "any"]), 0, &["JDK 21 at"]);
    assert!(!text.contains("cannot run scripts"), "{text}");
    said(&world.run(&["setup", "--from", "demanding"]), 0, &["cannot run scripts on JDK 90"]);
}

#[test]
fn without_a_suitable_jdk_it_says_which_to_install_and_keeps_the_earlier_choice() {
    let world = fakes::machine();
    fakes::ghidra_folder(&world, "ws/works", "12.0", 21);
    fakes::ghidra_folder(&world, "ws/future", "30.0", 99);
    let jdk = fakes::jdk(&world, "jdk8", "1.8.0_392");
    let world = world.env("JAVA_HOME", jdk);

    said(&world.run(&["setup", "--from", "works"]), 0, &[]);
    let complaint = ["Ghidra 30.0 needs JDK 99 or newer", "has only 8 and", "openjdk-99-jdk"];
    said(&world.run(&["setup", "--from", "future"]), 1, &complaint);
    said(&world.run(&["setup"]), 0, &["Ghidra 12.0 at"]);
}

#[test]
fn a_damaged_record_is_mended_and_a_newer_one_is_left_alone() {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "ws/ghidra", "12.1", 21);
    world.write("cache/installation.json", "{\"v\": 1, \"ghi");
    said(&world.run(&["setup", "--from", "ghidra"]), 0, &[]);
    said(&world.run(&["setup"]), 0, &["Ghidra 12.1 at"]);

    let record = world.write("cache/installation.json", "{\"v\": 2}");
    said(&world.run(&["setup", "--from", "ghidra"]), 2, &["from a newer ghidra-guard"]);
    let world = world.env("GHIDRA_INSTALL_DIR", ghidra);
    said(&world.run(&["setup"]), 1, &["from a newer ghidra-guard"]);
    assert_eq!(fs::read_to_string(record).unwrap(), "{\"v\": 2}");
}

#[test]
fn a_jdk_is_found_where_macos_linuxbrew_and_flatpak_put_one() {
    let flatpak = ".local/share/flatpak/runtime/org.freedesktop.Sdk.Extension.openjdk95";
    for place in [
        "Library/Java/JavaVirtualMachines/temurin-95/Contents/Home",
        ".linuxbrew/opt/openjdk@95",
        &format!("{flatpak}/x86_64/25.08/active/files/jvm/openjdk-95"),
    ] {
        let world = fakes::machine();
        fakes::ghidra_folder(&world, "ws/ghidra", "12.2", 95);
        fakes::jdk(&world, &format!("home/{place}"), "95");
        said(&world.run(&["setup", "--from", "ghidra"]), 0, &["JDK 95 at"]);
    }
}

#[test]
fn a_ghidra_that_does_not_work_fails_the_setup_and_is_not_chosen() {
    let world = fakes::machine();
    fakes::ghidra_folder(&world, "ws/earlier", "12.0", 17);
    fakes::ghidra_folder(&world, "ws/hollow", "12.1", 17);
    said(&world.run(&["setup", "--from", "earlier"]), 0, &["warning: this Ghidra does not work"]);

    let mut setup = world.command(&["setup", "--from", "hollow"]);
    setup.env_remove("GHIDRA_GUARD_NO_VERIFY");
    said(&setup.output().unwrap(), 1, &["does not work", "compile the engine"]);
    said(&world.run(&["setup"]), 0, &["Ghidra 12.0 at"]);
}
