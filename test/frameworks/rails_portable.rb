# frozen_string_literal: true

# The portable edition as an Active Record migration, as docs/portable.md advises.
require 'active_record'
require 'active_support/all'
require 'logger'

def check(name, passed) = puts("#{'not ' unless passed}ok #{name}")

def config(database) = { 'adapter' => 'postgresql', 'database' => database }

def connect(database) = ActiveRecord::Base.establish_connection(config(database))

# What rails db:schema:dump does with schema_format = :sql.
def structure(database)
  ActiveRecord::Tasks::DatabaseTasks.structure_dump(config(database), 'structure.sql')
  File.readlines('structure.sql').grep_v(/^\\(un)?restrict/)
end

class Photo < ActiveRecord::Base; end

# The file, the shard, and a table.
class AddSnowflake < ActiveRecord::Migration[6.1]
  def up
    execute File.read(ARGV[0])
    execute "SELECT snowflake_set_layout('instagram'), snowflake_set_shard(5)"
    create_table :photos, id: :bigint, default: -> { 'snowflake_id()' } do |table|
      table.text :caption
    end
  end
end

ActiveRecord::Migration.verbose = false
connect('app')
ActiveRecord::Base.transaction { AddSnowflake.migrate(:up) }
photo = Photo.create!(caption: 'first')
check 'a migration runs the file, and an insert returns its ID', photo.id > 2**53 && Photo.find(photo.id)

schema = structure('app')
ActiveRecord::Tasks::DatabaseTasks.create(config('app_test'))
ActiveRecord::Tasks::DatabaseTasks.structure_load(config('app_test'), 'structure.sql')
connect('app_test')
check 'structure.sql loads into a new database, with its layout and shard',
      Photo.create!.id > photo.id && Photo.where('snowflake_shard(id) = 5').count == 1
check 'and dumps the same', structure('app_test') == schema

Photo.connection.truncate_tables(*Photo.connection.tables)
check 'emptying every table leaves the generator', Photo.create!.id > photo.id
