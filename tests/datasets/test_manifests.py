import pytest

from sparsight.datasets import choose_training, load, scan

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILES = ["img/a 1.png", "img/b.PNG", "img/cafe\u0301.png"]
LABELS = ["007", "NA", "\u00c9lan, rouge"]
CLEAN = 'path,label\nimg/a 1.png,007\nimg/b.PNG,NA\nimg/cafe\u0301.png,"\u00c9lan, rouge"\n'


def rows(template, header=""):
    return header + "".join(
        template.format(file=file, name=file[4:], stem=file[4:-4], label=label, i=i)
        for i, (file, label) in enumerate(zip(FILES, LABELS, strict=True))
    )


def write(root, text, name="labels.csv"):
    (root / name).write_bytes(text.encode())
    return root / name


def listing(root, source=None, **layout):
    entries = scan(source or root, **layout)
    return [(entry.path.relative_to(root).as_posix(), entry.label) for entry in entries]


FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": rows("{file};{label}\n", "File Name;Class\n"),
    "separator line": rows("{file};{label}\n", "sep=;\npath;label\n"),
    "tabs": rows("{label}\t{file}\n", "label\tpath\n"),
    "empty rows and columns": rows(";{file};{label};;\n;;;;\n\n", ";;;;\n;path;label;;\n"),
    "title": rows("{file};{label}\n", "Our chips;\n;\npath;label\n"),
    "padding": rows(" {file} ; {label} \n", " path ; label \n"),
    "no header": rows("{file};{label}\n"),
    "own names": rows("{file};{label}\n", "Datei;Art\n"),
    "pandas index": rows("{i};{file};{label}\n", ";file;species\n"),
    "name and number": rows("{file};{i};{label}\n", "file;label;class_name\n"),
    "repeated": CLEAN + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "another machine": rows("C:\\Users\\me\\set\\img\\{name};{label}\n", "path;label\n"),
    "bare names": rows("{name};{label}\n", "path;label\n"),
    "no suffixes": rows("{stem};{label}\n", "id;label\n"),
    "other case and accents": CLEAN.replace("b.PNG", "B.png").replace("e\u0301", "\u00e9"),
    "unseen characters": CLEAN.replace(", r", ",\u00a0 r").replace("NA", "NA\u200b"),
    "decomposed label": CLEAN.replace("\u00c9", "E\u0301"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_manifest_agree(tree, form):
    root = tree(*FILES)
    manifest = write(root, FORMS[form])
    assert listing(root) == listing(root, manifest) == list(zip(FILES, LABELS, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,subject,sex\na.png,1,f\nb.png,2,m\n", "--labels-from COLUMN.* subject, sex"),
        ("file,azimuth\na.png,1.5\nb.png,2\n", "fractions.*--labels-from azimuth"),
        ("file\na.png\nb.png\n", "no column of labels"),
        ("vv,vh,label\na.png,b.png,x\nb.png,a.png,y\n", "--images-from COLUMN"),
        ("path,label\na.png,x\na.png,y\n", "'x' in .* line 2 but 'y' in .* line 3"),
        ("path,label\na.png,x\nb.png,y, red\n", "line 3 has 3 cells"),
        ("path,label,split\na.png,x,train\nb.png,x,tset\n", "line 3 has the split 'tset'"),
        ("path,label\na.png,x\nb.png,x\nother/a.png,x\n", "line 4 lists other/a.png, but"),
        ("path,label\ngone.png,x\na.png,x\nb.png,x\n", "line 2 lists gone.png, but"),
        ("path,label\na.png,\nb.png,\n", "no row"),
        ("width,height\n3,4\n", "lists no image files"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_the_cause(tree, text, message):
    with pytest.raises(ValueError, match=message):
        load(write(tree("a.png", "b.png"), text))


@pytest.mark.parametrize(("other", "expected"), [("3", ["3", "3"]), ("3.5", ["3.0", "3.5"])])
def test_a_whole_number_is_one_class_with_or_without_a_point(tree, other, expected):
    manifest = write(tree("a.png", "b.png"), f"path,label\na.png,3.0\nb.png,{other}\n")
    assert load(manifest).labels.tolist() == expected


def test_a_manifest_far_from_its_files(tree):
    root = tree("img/cafe\u0301.png", "lists/.keep")
    for folder in (root / "img", "../img", "img"):
        manifest = write(root, f"path,label\n{folder}/caf\u00e9.png,x\n", "lists/a.csv")
        assert load(manifest).paths[0].samefile(root / "img/cafe\u0301.png")


def test_another_encoding_is_named(tree):
    root = tree(*FILES)
    (root / "labels.csv").write_text(CLEAN, "utf-16")
    with pytest.raises(ValueError, match="save it as CSV UTF-8"):
        load(root)


def test_columns_can_be_chosen_and_the_rest_are_metadata(tree):
    root = tree("a.png", "b.png")
    write(root, "vv,vh,Kind,size,Set,Group\na.png,b.png,x,2,Train,g\nb.png,a.png,y,3,val,h\n")
    data = load(root, images_from="vh", labels_from="kind")
    assert (data.paths[0].name, data.labels[0]) == ("b.png", "x")
    assert data.metadata[1] == {"vv": "b.png", "size": "3", "split": "validation", "group": "h"}


def test_nothing_is_left_out_in_silence(tree):
    root = tree("a.png", "b.png", "c.png")
    write(root, "path,label\na.png,x\nb.png,\ngone.png,x\n")
    with pytest.warns(UserWarning, match="left out 1") as caught:
        assert len(load(root, skip_broken=True)) == 1
    for warning, name in zip(caught, ["line 3", "c.png", "gone.png"], strict=True):
        assert name in str(warning.message)


@pytest.mark.parametrize("names", [("train.csv", "test.csv"), ("train/a.csv", "test/a.csv")])
def test_a_manifest_for_each_split(tree, names):
    root = tree("train/img/1.png", "test/img/1.png")
    for name, label in zip(names, "xy", strict=True):
        write(root, f"id,label\n1,{label}\n", name)
    assert listing(root) == [("test/img/1.png", "y"), ("train/img/1.png", "x")]
    assert [entry.label for entry in choose_training(root)] == ["x"]


def test_a_sample_of_answers_is_not_taken_for_labels(tree):
    root = tree("train/a.png", "test/b.png")
    write(root, "id,label\na,x\n", "train.csv")
    write(root, "id,label\nb,0\n", "sample_submission.csv")
    with pytest.raises(ValueError, match="several manifests"):
        scan(root)


def test_tables_beside_class_folders(tree):
    root = tree("cat/1.png", "cat/2.png", "dog/1.png")
    clean = listing(root)
    write(root, "epoch,loss\n1,0.5\n2,0.4\n", "log.csv")
    write(root, "path,label,runner_up\ncat/1.png,dog,cat\ncat/2.png,cat,dog\n", "answers.csv")
    manifest = write(root, "file,label,site\n1.png,cat,n\n2.png,cat,s\n1.png,dog,s\n")
    assert listing(root) == listing(root, manifest) == clean
    assert [entry.metadata["site"] for entry in scan(root)] == ["n", "s", "s"]
    assert [label for _, label in listing(root, labels_from="folders")] == ["cat", "cat", "dog"]


def test_folders_that_contradict_a_manifest_say_what_to_pass(tree):
    root = tree("day1/a.png", "day1/b.png", "day2/c.png")
    write(root, "file,label\na.png,x\nb.png,y\nc.png,x\n")
    with pytest.raises(ValueError, match="pass that file, or --labels-from folders"):
        scan(root)
    assert load(root, labels_from="label").labels.tolist() == ["x", "y", "x"]
    assert load(root, labels_from="folders").labels.tolist() == ["day1", "day1", "day2"]


@pytest.mark.parametrize(
    "text",
    [
        "filename, cat, dog, Unlabeled\na.png, 1, 0, 0\nb.png, 0, 1, 0\n",
        "image,cat,dog,fox,width\na,1.0,0.0,0.0,30\nb,0.0,1.0,0.0,40\n",
        ",file,label_cat,label_dog\n0,a.png,True,False\n1,b.png,False,True\n",
        "id,file,kind\n7,a.png,cat\n8,b.png,dog\n",
    ],
)
def test_a_column_for_each_class_or_for_ids(tree, text):
    root = tree("a.png", "b.png")
    write(root, text)
    assert listing(root) == [("a.png", "cat"), ("b.png", "dog")]


def test_columns_of_flags_that_may_not_be_classes(tree):
    root = tree("a.png", "b.png")
    manifest = write(root, "file,kind,day,night\na.png,x,1,0\nb.png,y,0,1\n")
    with pytest.raises(ValueError, match="or with day,night"):
        scan(manifest)
    assert load(root, labels_from="day,night").labels.tolist() == ["day", "night"]
    with pytest.raises(ValueError, match="line 3 marks several classes"):
        scan(write(root, "file,cat,dog\na.png,1,0\nb.png,1,1\n"))


@pytest.mark.parametrize(
    "cell",
    [
        "/data/local-files/?d=me/photos/{}%20x.jpg",
        "http://localhost:8080/data/local-files/?d=photos%2F{}%20x.jpg",
        "/data/upload/3/0a1b2c3d-{}_x.jpg",
        "https://host/photos/{}%20x.jpg?token=1",
    ],
)
def test_label_studio_export(tree, cell):
    root = tree("photos/1 x.jpg", "photos/2 x.jpg")
    lines = [
        f"{i},1,{label},2024-05-0{i}T10:00:00Z,{i},{cell.format(3 - i)},{i}.5"
        for i, label in ((1, "cat"), (2, "dog"))
    ]
    write(root, "\n".join(["annotation_id,annotator,animal,created_at,id,image,lead_time", *lines]))
    assert listing(root) == [("photos/2 x.jpg", "cat"), ("photos/1 x.jpg", "dog")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",label\n2,x\n1,y\n3,x\n", "may only number its rows.*--images-from 1"),
        ("id,label\n0,x\n1,y\n2,x\n", "may only number its rows.*--images-from id"),
        ("1,x\n2,y\n3,x\n", "may only number its rows"),
        ("id,photo,label\n1,3,x\n2,1,y\n3,2,x\n", "--images-from COLUMN"),
        ("id,file,label\n1,old/3.jpg,x\n2,old/1.jpg,y\n3,old/2.jpg,x\n", "lists old/3.jpg, but"),
        ("file,number\n1.png,5\n2.png,6\n3.png,7\n", "as ids do.*--labels-from number"),
    ],
)
@pytest.mark.filterwarnings("ignore:left out")
def test_a_row_number_pairs_no_label_with_an_image(tree, text, message):
    with pytest.raises(ValueError, match=message):
        load(write(tree("1.png", "2.png", "3.png"), text))


def test_numbers_that_do_name_the_files(tree):
    root = tree("1.png", "2.png", "3.png")
    for text in ("id,label\n1,3\n2,1\n3,2\n", ",image_id,label\n0,3,2\n1,1,3\n2,2,1\n"):
        assert sorted(listing(root, write(root, text))) == [
            ("1.png", "3"),
            ("2.png", "1"),
            ("3.png", "2"),
        ]


def test_a_long_manifest_with_an_early_quoted_cell(tree):
    notes = "".join(f"b.png,'-ve,{'n' * 2000}\n" for _ in range(70))
    manifest = write(tree("a.png", "b.png"), f'path,label,note\na.png,x,"big, old "\n{notes}')
    assert load(manifest).labels.tolist() == ["x", "-ve"]
