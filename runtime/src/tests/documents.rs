//! The text of PDF and Word files, and images.

use std::io::{Cursor, Write};

use base64::prelude::*;
use image::{DynamicImage, ImageFormat, RgbImage};
use pdf_extract::{Document, Object, Stream, dictionary};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::harness::*;

/// A PDF with one page for each of these programs.
fn pdf(contents: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let tree = document.new_object_id();
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" };
    let resources = dictionary! { "Font" => dictionary! { "F" => font } };

    let mut pages: Vec<Object> = Vec::new();
    for content in contents {
        let content = document.add_object(Stream::new(dictionary! {}, content));
        let page = dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content };
        pages.push(document.add_object(page).into());
    }
    let size: Vec<Object> = [0, 0, 595, 842].map(Object::from).into();
    let count = pages.len() as i64;
    let fields = dictionary! {
        "Type" => "Pages", "Kids" => pages, "Count" => count,
        "Resources" => resources, "MediaBox" => size,
    };
    document.objects.insert(tree, fields.into());
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    document.trailer.set("Root", catalog);

    document.compress();
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn page_with(text: &str) -> Vec<u8> {
    format!("BT /F 12 Tf 50 700 Td ({text}) Tj ET").into()
}

fn docx(body: &str) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", SimpleFileOptions::default()).unwrap();
    write!(archive, r#"<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>"#).unwrap();
    archive.finish().unwrap().into_inner()
}

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    DynamicImage::from(RgbImage::new(width, height))
        .write_to(Cursor::new(&mut bytes), format)
        .unwrap();
    bytes
}

/// Returns the format and the size of the image that a reply really holds.
fn sent_image(reply: &Reply) -> (ImageFormat, u32, u32) {
    let block = &reply.0["content"][1];
    let bytes = BASE64_STANDARD.decode(block["data"].as_str().unwrap()).unwrap();
    let format = ImageFormat::from_mime_type(block["mimeType"].as_str().unwrap()).unwrap();
    let picture = image::load_from_memory_with_format(&bytes, format).unwrap();
    (format, picture.width(), picture.height())
}

#[test]
fn a_pdf_is_read_whole_or_by_pages_and_a_bad_page_costs_no_other() {
    let project = Project::new(&[]);
    let unknown_font = b"BT /Missing 12 Tf (x) Tj ET".to_vec();
    project.write("a.pdf", pdf([page_with("One"), Vec::new(), unknown_font, page_with("Four")]));
    let mut server = project.serve(&[]);

    let whole = server.ok("read_file", json!({ "path": "a.pdf" }));
    let expected = "[page 1]\nOne\n[page 2: no text; a scan?]\n[page 3: it could not be read]\n\
                    [page 4]\nFour\n";
    assert_eq!((&whole["text"], &whole["totalPages"]), (&json!(expected), &json!(4)));
    assert_eq!(
        server.ok("read_file", json!({ "path": "a.pdf", "pages": "4" }))["text"],
        "[page 4]\nFour\n"
    );
    assert_eq!(
        server.ok("read_file", json!({ "path": "a.pdf", "startLine": 6 }))["text"],
        "Four\n"
    );
    let past_the_end = json!({ "path": "a.pdf", "pages": "5-6" });
    assert_has(server.fails("INVALID_ARGUMENTS", "read_file", past_the_end), "has only 4 pages");
}

#[test]
fn a_long_pdf_is_followed_by_its_cursors() {
    let project = Project::new(&[]);
    project.write("a.pdf", pdf((1..=60).map(|number| page_with(&format!("Text {number}")))));
    let pages = project.serve(&[]).pages("read_file", json!({ "path": "a.pdf", "maxTokens": 600 }));

    let text: String =
        pages.iter().map(|page| page.data()["text"].as_str().unwrap().to_owned()).collect();
    assert_eq!(text, (1..=60).map(|n| format!("[page {n}]\nText {n}\n")).collect::<String>());
}

#[test]
fn a_word_document_gives_its_headings_tables_and_accepted_changes() {
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    let cell = |text| format!("<w:tc><w:p>{}</w:p></w:tc>", run(text));
    let body = format!(
        r#"<w:p><w:pPr><w:pStyle w:val="Heading2"/></w:pPr>{}</w:p><w:p/>
           <w:p>{}<w:del>{}</w:del><w:ins>{}</w:ins></w:p><w:tbl><w:tr>{}{}</w:tr></w:tbl>"#,
        run("Größe &amp; 価格"),
        run("It is "),
        run("old"),
        run("new"),
        cell("a"),
        cell("b"),
    );
    let project = Project::new(&[("pointer.docx", "version https://git-lfs\n")]);
    project.write("a.DOCX", docx(&body));

    let read = project.serve(&[]).ok("read_file", json!({ "paths": ["a.DOCX", "pointer.docx"] }));
    let expected = ["## Größe & 価格\nIt is new\n| a | b |\n", "version https://git-lfs\n"];
    assert_eq!(column(&read["files"], "text"), expected);
}

#[test]
fn a_damaged_or_huge_document_is_an_error_and_the_server_lives() {
    let project = Project::new(&[("noise.pdf", "%PDF-1.7\nnothing")]);
    project.write("cut.pdf", &pdf([page_with("One")])[..200]);
    project.write("cut.docx", &docx("<w:p/>")[..60]);
    project
        .write("deep.docx", docx(&format!("{}{}", "<a>".repeat(200_000), "</a>".repeat(200_000))));
    project.write("wide.docx", docx(&"<a/>".repeat(12 << 20)));
    project.write("bomb.docx", docx(&" ".repeat(65 << 20)));
    project.write("huge.pdf", "%PDF-1.7");
    let huge = std::fs::File::options().write(true).open(project.path("huge.pdf")).unwrap();
    huge.set_len(1 << 30).unwrap();
    let mut server = project.serve(&[]);

    for (path, code, reason) in [
        ("noise.pdf", "INVALID_ARGUMENTS", "is damaged"),
        ("cut.pdf", "INVALID_ARGUMENTS", "is damaged"),
        ("cut.docx", "INVALID_ARGUMENTS", "is damaged"),
        ("deep.docx", "INVALID_ARGUMENTS", "is damaged"),
        ("wide.docx", "TOO_LARGE", "512.0 MiB of memory"),
        ("bomb.docx", "TOO_LARGE", "64.0 MiB of XML"),
        ("huge.pdf", "TOO_LARGE", "the limit is 64.0 MiB"),
    ] {
        assert_has(server.fails(code, "read_file", json!({ "path": path })), reason);
    }
    server.ok("list_dir", json!({}));
}

#[test]
fn an_image_is_known_by_its_content_and_sent_as_every_provider_takes_it() {
    let project = Project::new(&[]);
    let small = picture(2, 3, ImageFormat::Jpeg);
    project.write("small.png", &small);
    project.write("a.gif", picture(2, 3, ImageFormat::Gif));
    project.write("long.png", picture(120, 11_000, ImageFormat::Png));
    let mut server = project.serve(&[]);
    let mut view = |arguments| server.call("view_image", arguments);

    let as_it_is = view(json!({ "path": "small.png" }));
    assert_eq!(as_it_is.0["content"][1]["data"], BASE64_STANDARD.encode(small));
    assert_eq!(sent_image(&as_it_is), (ImageFormat::Jpeg, 2, 3));
    assert_eq!(sent_image(&view(json!({ "path": "a.gif" }))), (ImageFormat::Png, 2, 3));

    let long = view(json!({ "path": "long.png" }));
    assert_eq!(sent_image(&long), (ImageFormat::Png, 22, 2000));
    assert_eq!((&long.data()["height"], &long.data()["parts"]), (&json!(11_000), &json!(6)));
    let last_part = view(json!({ "path": "long.png", "part": 6 }));
    assert_eq!(sent_image(&last_part), (ImageFormat::Png, 120, 1830));
}

#[test]
fn what_is_no_whole_image_is_not_sent() {
    let project = Project::new(&[("fake.png", "<svg/>")]);
    let whole = picture(64, 64, ImageFormat::Png);
    project.write("cut.png", &whole[..whole.len() / 2]);
    let whole = picture(64, 64, ImageFormat::Jpeg);
    project.write("cut.jpg", &whole[..whole.len() - 10]);
    project.write("vast.gif", b"GIF89a\xFF\xFF\xFF\xFF\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\0;");
    let mut server = project.serve(&[]);

    server.fails("INVALID_ARGUMENTS", "view_image", json!({ "path": "fake.png" }));
    server.fails("INVALID_ARGUMENTS", "view_image", json!({ "path": "cut.png" }));
    server.fails("INVALID_ARGUMENTS", "view_image", json!({ "path": "cut.jpg" }));
    server.fails("TOO_LARGE", "view_image", json!({ "path": "vast.gif" }));
}
