//! The whole loop, in each kind of repository that git has.

use crate::harness::{CHECK, RIGHT, SOURCE, World, assert_has, skip};

struct Kind {
    name: &'static str,
    /// Succeeds if this machine's git can make one.
    needs: &'static str,
    /// Turns the sample project into this kind, and leaves the shell where the user stands.
    make: &'static str,
    /// Holds in the Worker's worktree, in the check worktree and in the checkout after the landing.
    holds: &'static str,
}

const PLAIN: Kind = Kind { name: "", needs: "true", make: "", holds: "true" };

const KINDS: &[Kind] = &[
    Kind {
        name: "reftable",
        needs: "git init -q --ref-format=reftable ../probe",
        make: "rm -rf .git; git init -q --ref-format=reftable; git add -A; git commit -qm Start",
        ..PLAIN
    },
    Kind {
        name: "SHA-256",
        make: "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm Start",
        ..PLAIN
    },
    Kind {
        name: "sparse",
        make: "mkdir docs; touch docs/guide; git add -A; git commit -qm Docs
            git sparse-checkout set --sparse-index src tests .briefdeck",
        holds: "test ! -e docs && git cat-file -e HEAD:docs/guide",
        ..PLAIN
    },
    Kind {
        name: "partial",
        make: r#"git config uploadpack.allowFilter true; echo Newer > README.md; git commit -qam Newer
            git clone -q --filter=blob:none "file://$PWD" ../clone; cd ../clone"#,
        ..PLAIN
    },
    Kind {
        name: "shallow",
        make: r#"git commit -q --allow-empty -m Two; git clone -q --depth 1 "file://$PWD" ../clone; cd ../clone"#,
        ..PLAIN
    },
    Kind {
        name: "LFS",
        needs: "git lfs version",
        make: "git lfs install --local; git lfs track 'src/*'; git add --renormalize .; git add -A; git commit -qm LFS",
        holds: "git cat-file -p HEAD:src/area.sh | grep -q sha256",
    },
    Kind {
        name: "filter",
        make: "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
            echo 'src/* filter=rot' > .gitattributes; git add --renormalize .; git add -A; git commit -qm Filter",
        holds: "git cat-file -p HEAD:src/area.sh | grep -q nern",
        ..PLAIN
    },
    Kind {
        name: "submodule",
        make: "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm Lib",
        holds: "test -s lib/README.md",
        ..PLAIN
    },
    Kind {
        name: "autocrlf",
        make: "git config core.autocrlf true; echo '*.sh eol=lf' > .gitattributes; git add -A; git commit -qm Endings
            rm README.md; git checkout -q README.md",
        holds: "od -c README.md | grep -qF '\\r'",
        ..PLAIN
    },
    Kind {
        name: "bare, with worktrees",
        make: "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../tree main; cd ../tree",
        ..PLAIN
    },
    Kind { name: "linked worktree", make: "git worktree add -q ../linked; cd ../linked", ..PLAIN },
    Kind { name: "subfolder", make: "cd src", ..PLAIN },
    Kind { name: "spaces and Hangul", make: "cp -a . '../내 프로젝트'; cd '../내 프로젝트'", ..PLAIN },
    Kind {
        name: "a path too long for a socket",
        make: "far=../$(printf %0120d 0); cp -a . $far; cd $far",
        ..PLAIN
    },
];

#[test]
fn the_loop_works_in_each_kind_of_repository() {
    std::thread::scope(|scope| {
        for kind in KINDS {
            let thread = std::thread::Builder::new().name(kind.name.to_owned());
            thread.spawn_scoped(scope, || work_lands_in(kind)).unwrap();
        }
    });
}

fn work_lands_in(kind: &Kind) {
    let mut world = World::new();
    if world.sh(&format!("{} >/dev/null 2>&1 || echo no", kind.needs)) == "no" {
        return skip(&format!("this git cannot make a {} repository", kind.name));
    }
    world.env.insert("XDG_DATA_HOME", world.root.join("내 data").into());
    let (holds, added) = (kind.holds, "src/한글 파일.txt");
    let script = format!("{holds} && {RIGHT} && echo 안녕 > '{added}'");
    let brief = world.brief("area", &script, &[SOURCE, added], &[CHECK, holds]);
    world.repo = world.sh(&format!("{{ {}\n}} >/dev/null; pwd -P", kind.make)).into();
    let at_top =
        |script: &str| world.sh(&format!("cd \"$(git rev-parse --show-toplevel)\"; {script}"));

    let id = world.attempt(&brief);
    assert_eq!(world.standing(&id), "review verified", "{}", world.ok(&["show", &id]));
    assert_has(&world.ok(&["diff", &id]), &[SOURCE, added]);
    at_top("touch mine; git add mine; git commit -qm Meanwhile");
    world.ok(&["approve", &id]);
    let changed =
        at_top(&format!("{CHECK}; {holds}; git status --porcelain; git diff -z --name-only HEAD^"));
    assert_eq!(changed, format!("{SOURCE}\0{added}\0"));
    world.ok(&["undo", &id]);
    world.ok(&["stop"]);
    assert_eq!(at_top("git fsck --no-dangling; git status --porcelain; git diff HEAD~2"), "");
}
