"""What the files in a model bundle are called."""


class BundleFiles:
    """The name of each file in a bundle. Released bundles use them, so they never change."""

    # At the top of the bundle.
    MANIFEST = "manifest.json"
    TOPICS = "topics.bin"
    TAXONOMY = "taxonomy.toml"
    MODEL_CARD = "MODEL_CARD.md"
    REPORT = "report.html"
    TRAINING_RECORD = "training.json"
    TRAINED_TEXTS = "trained.bin"

    # In each language's folder.
    VOCABULARY = "vocabulary.json"
    ASSOCIATIONS = "associations.json"
    TAGGER = "tagger.onnx"
    CALIBRATION = "calibration.json"
    SENTIMENT_SENTENCES = "sentiment-sentences.onnx"
    SENTIMENT_REVIEWS = "sentiment-reviews.onnx"
    SENTIMENT_NGRAMS = "sentiment-ngrams.npz"
    SENTIMENT_BLEND = "sentiment-blend.json"
    CATEGORY = "category.onnx"
    CATEGORY_NGRAMS = "category-ngrams.npz"
    CATEGORY_BLEND = "category-blend.json"

    # The reader, which serves both languages.
    READER_FOLDER = "reader/"
    READER_LABELS = "reader/labels.json"
    READER_PIECES = "reader/pieces.json"
    READER_SMALL = "reader/small.onnx"
    READER_ENCODER = "reader/encoder.onnx"
    READER_PROTOTYPES = "reader/prototypes.npy"
    READER_MEANINGS = "reader/meanings.npy"
