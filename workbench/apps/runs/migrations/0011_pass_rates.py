from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0010_comparisons"),
    ]

    operations = [
        migrations.AddField(
            model_name="target",
            name="min_pass_rates",
            field=models.TextField(blank=True, db_column="packed_min_pass_rates", default=""),
        ),
        migrations.AddField(
            model_name="target",
            name="rates",
            field=models.TextField(blank=True, db_column="packed_rates", default=""),
        ),
        migrations.AddField(
            model_name="target",
            name="tolerated",
            field=models.PositiveIntegerField(
                default=0, help_text="Failed, and a rate accepts them."
            ),
        ),
        migrations.AddField(
            model_name="testrun",
            name="rates",
            field=models.TextField(blank=True, db_column="packed_rates", default=""),
        ),
        migrations.AddField(
            model_name="testrun",
            name="tolerated",
            field=models.PositiveIntegerField(
                default=0, help_text="Failed, and a rate accepts them."
            ),
        ),
    ]
